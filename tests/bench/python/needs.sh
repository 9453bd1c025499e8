# shellcheck shell=bash
example python
pypi --no-compile viztracer==1.1.1
cmake_options -DPYTHON_WITH_VIZTRACER="$prefix/bin/python"
