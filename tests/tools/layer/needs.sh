# shellcheck shell=bash
debian ffmpeg binutils
example vulkan_layer
example vulkan_compute
example tickline
# ncnn's other requirements serve only its model zoo.
pypi --no-deps --no-compile ncnn==1.0.20261020 numpy==2.4.6 wgpu==0.33.0 cffi==2.1.1 pycparser==3.12 rendercanvas==3.1.2
cmake_options -DLAYER_PYTHON="$prefix/bin/python"
# Without it lavapipe makes a folder under /tmp, and crashes if another process makes it at the same moment.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$tools}
