debian clang-19 libvulkan-dev
conda_forge libvulkan-headers=1.4.341.0
cmake_options -DDATA_GRAPH_INCLUDE="$prefix/include"
example tickline
