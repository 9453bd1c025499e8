# shellcheck shell=bash
# The wheel has the C++ runtime. Its dependencies, PyTorch among them, serve only to export models.
pypi --no-compile --no-deps executorch==1.6.0
executorch_package=("$prefix"/lib/python3*/site-packages/executorch)
cmake_options -Dexecutorch_DIR="${executorch_package[0]}/share/cmake"
