# shellcheck shell=bash
debian python3-dev
cmake_options -DPython_EXECUTABLE=/usr/bin/python3

# As an example, the module runs a Python that can import it.
if [[ ${example_name:-} == python ]]; then
  run_example() { PYTHONPATH=$example_binaries${PYTHONPATH:+:$PYTHONPATH} exec /usr/bin/python3 "$@"; }
fi
