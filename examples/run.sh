#!/usr/bin/env bash
# examples/run.sh [NAME [ARGUMENT...]]: installs what an example needs, builds it and runs it in the current folder.
# With no name it runs quick_start. Only the example writes to stdout, and its exit status is this script's.
set -euo pipefail
# shellcheck source=tests/support/needs_api.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tests/support/needs_api.sh"

example_name=${1:-quick_start}
example_name=$(basename "$example_name")
[[ $example_name != command ]] || example_name=tickline
if [[ ! -f $root/$(example_folder "$example_name")/CMakeLists.txt ]]; then
  known=$(find "$root/examples" -maxdepth 3 -name CMakeLists.txt -printf '%h\n' | sed 's|.*/||; s/^command$/tickline/' |
    sort | paste -s -d ' ')
  echo "examples/run.sh: there is no example '$example_name'; there are: $known" >&2
  exit 2
fi
example_build=$build_root/examples/$example_name
example_binaries=$example_build/examples/$example_name

# A needs.sh may replace either of these.
build_example() {
  debian g++ cmake ninja-build
  cmake_build "$example_build" -DTICKLINE_BUILD_TESTS=OFF -DCMAKE_CXX_FLAGS=-O2
}
run_example() { exec "$example_binaries/$example_name" "$@"; }

{
  example "$example_name"
  build_example
} >&2 </dev/null
run_example "${@:2}"
