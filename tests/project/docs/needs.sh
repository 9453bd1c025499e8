debian clang-19 libvulkan-dev
conda_forge libvulkan-headers=1.4.341.0
export DATA_GRAPH_INCLUDE=$prefix/include
example tickline
