# shellcheck shell=bash
debian libvulkan-dev mesa-vulkan-drivers vulkan-validationlayers
