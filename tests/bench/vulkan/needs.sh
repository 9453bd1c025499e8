# shellcheck shell=bash
needs examples/vulkan_compute
