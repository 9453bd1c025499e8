# shellcheck shell=bash
pypi --no-compile --no-deps halide==21.0.0
halide_package=("$prefix"/lib/python3*/site-packages/halide)
cmake_options -DHALIDE_PYTHON="$prefix/bin/python" -DHALIDE_INCLUDE="${halide_package[0]}/include"
