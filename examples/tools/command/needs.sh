# shellcheck shell=bash
debian libcli11-dev rapidjson-dev zlib1g-dev
[[ -n ${suite:-} ]] || example vulkan_layer
