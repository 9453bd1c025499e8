# shellcheck shell=bash
debian libvulkan-dev
# The sanitizers get the fake driver alone: a real one is not built with them.
[[ $suite != vulkan ]] || example vulkan_compute
