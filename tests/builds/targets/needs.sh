# shellcheck shell=bash
debian gcc-arm-none-eabi libstdc++-arm-none-eabi-dev libnewlib-dev libvulkan-dev
pypi --no-compile ziglang==0.17.1
# shellcheck disable=SC2154 # pypi sets it
zig=("$prefix"/lib/python3*/site-packages/ziglang/zig)
cmake_options -DZIG="${zig[0]}"
