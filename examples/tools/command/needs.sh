# shellcheck shell=bash
debian libcli11-dev libdw-dev libprotozero-dev libre2-dev libsimdjson-dev libzstd-dev pkg-config zlib1g-dev
debian libboost-math-dev libcpp-httplib-dev
[[ -n ${suite:-} ]] || example vulkan_layer
