# shellcheck shell=bash
debian libvulkan-dev

# The layer is no program: as an example, it runs the one that it is given.
if [[ ${example_name:-} == vulkan_layer ]]; then
  run_example() {
    (($#)) || { echo "usage: examples/run.sh vulkan_layer PROGRAM [ARGUMENT...]" >&2 && exit 2; }
    export VK_ADD_LAYER_PATH=$example_binaries${VK_ADD_LAYER_PATH:+:$VK_ADD_LAYER_PATH}
    export VK_INSTANCE_LAYERS=VK_LAYER_TICKLINE_trace${VK_INSTANCE_LAYERS:+:$VK_INSTANCE_LAYERS}
    exec "$@"
  }
fi
