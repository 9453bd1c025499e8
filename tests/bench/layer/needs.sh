# shellcheck shell=bash
debian glslang-tools mesa-vulkan-drivers
example vulkan_layer
