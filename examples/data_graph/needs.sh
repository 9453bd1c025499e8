# shellcheck shell=bash
# Arm's emulation layer on lavapipe. Debian's headers predate VK_ARM_data_graph, and its lavapipe lacks extensions
# that the layer needs.
conda_forge libvulkan-headers=1.4.341.0 libvulkan-loader=1.4.341.0 mesa-lavapipe=26.2.3 \
  vulkan-validation-layers=1.4.341.0 spirv-tools=2026.3
vulkan_prefix=$prefix
pypi ai-ml-emulation-layer-for-vulkan==0.11.0
emulation=("$prefix"/lib/python3*/site-packages/emulation_layer/deploy)

cmake_options -DVulkan_INCLUDE_DIR="$vulkan_prefix/include" -DVulkan_LIBRARY="$vulkan_prefix/lib/libvulkan.so" \
  -DSPIRV_AS="$vulkan_prefix/bin/spirv-as"
export VK_DRIVER_FILES=$vulkan_prefix/share/vulkan/icd.d
export VK_LAYER_PATH=${emulation[0]}/share/vulkan/explicit_layer.d:$vulkan_prefix/share/vulkan/explicit_layer.d
export VK_INSTANCE_LAYERS=VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation
export LD_LIBRARY_PATH=${emulation[0]}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# Without it lavapipe makes a folder under /tmp, and crashes if another process makes it at the same moment.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$tools}
