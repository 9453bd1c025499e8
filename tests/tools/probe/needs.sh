# shellcheck shell=bash
example gpu_probe
debian libxml2-utils
VK_DRIVER_FILES=$(printf '%s:' /usr/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES
