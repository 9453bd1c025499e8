# shellcheck shell=bash
debian libvulkan-dev glslang-tools mesa-vulkan-drivers vulkan-validationlayers
