# shellcheck shell=bash
debian git
example python
example tickline
example vulkan_layer
# For its pip and its mypy. These are the pins of .ci/lint, so the two share one environment.
pypi ruff==0.6.9 mypy==1.11.2
cmake_options -DPYTHON_TOOLS="$prefix/bin"
