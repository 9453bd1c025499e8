#!/usr/bin/env bash
# tests/run.sh [SUITE|GROUP [CTEST_ARGUMENT...]]: installs what a suite needs, builds it and runs it.
# With no suite it runs them all but bench and those in TICKLINE_WITHOUT. See docs/internals/testing.md.
# shellcheck disable=SC2317 # isolated() calls functions that seem unreachable
set -euo pipefail
# shellcheck source=tests/support/needs_api.sh
source "$(dirname "${BASH_SOURCE[0]}")/support/needs_api.sh"

# Each suite has a build folder of its own; the cache lets them share one compilation of tests/support and of
# each example.
export CCACHE_DIR=${CCACHE_DIR:-$tools/ccache} CCACHE_NOHASHDIR=1 CCACHE_BASEDIR=$build_root

# A suite is a folder in a group, such as tests/library/core, and is named without the group. A benchmark keeps it.
declare -A folder_of=()
suites=()
benchmarks=()
for folder in "$root"/tests/*/*/; do
  folder=${folder%/}
  [[ -f $folder/CMakeLists.txt || -f $folder/needs.sh ]] || continue
  folder=${folder#"$root/"}
  if [[ $folder == tests/bench/* ]]; then
    benchmarks+=("${folder#tests/}")
    folder_of[${folder#tests/}]=$folder
  else
    suites+=("${folder##*/}")
    folder_of[${folder##*/}]=$folder
  fi
done
all_suites=("${suites[@]}")

# needs_of SUITE: under a lock, since its variants may be getting ready in another run.
needs_of() {
  mkdir -p "$build_root/locks"
  {
    flock 8
    needs "${folder_of[$1]}"
    flock --unlock 8
  } 8>"$build_root/locks/${1//\//_}"
}

# build_and_test FOLDER SUITES [CMAKE_ARGUMENT...]: SUITES is a CMake list, and FOLDER is a path under build/.
build_and_test() {
  local folder=$build_root/$1
  cmake_build "$folder" -DTICKLINE_SUITES="$2" -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" \
    -DCMAKE_CXX_FLAGS="$compiler_flags" "${@:3}"
  ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$jobs" "${ctest_arguments[@]}"
}

# run_variant VARIANT: calls prepare_VARIANT, then runs the suites that list VARIANT in their `variants` file.
run_variant() {
  local variant=$1 each chosen=()
  for each in ${TICKLINE_VARIANT_SUITES:-${all_suites[*]}}; do
    grep -qsx "$variant" "$root/${folder_of[$each]}/variants" || continue
    needs_of "$each"
    chosen+=("$each")
  done
  say "$variant: ${chosen[*]}"
  "prepare_$variant"
  build_and_test "variants/$variant" "$(IFS=';' && echo "${chosen[*]}")" -DTICKLINE_VARIANT="$variant"
}

# run_variants VARIANT...: runs them all, or those in TICKLINE_VARIANTS, and fails if any does.
run_variants() {
  local variant worst=0
  for variant; do
    [[ " ${TICKLINE_VARIANTS:-$*} " == *" $variant "* ]] || continue
    isolated run_variant "$variant"
    ((isolated_status == 0 || (worst != 0 && worst != skipped_status))) || worst=$isolated_status
  done
  return "$worst"
}

# isolated COMMAND...: runs it in a subshell and sets isolated_status. `if` or `||` would switch off -e inside it.
isolated() {
  set +e
  (
    set -e
    trap : EXIT # Without a trap, bash 5.2 lets the last command of a sourced file replace this shell.
    "$@"
  )
  isolated_status=$?
  set -e
}

prepare_and_run_suite() {
  [[ -n ${TICKLINE_INSTALL_NOTHING:-} ]] || debian g++ cmake ninja-build ccache doctest-dev
  needs_of "$suite"
  run_suite
}

# A needs.sh may replace this.
run_suite() { build_and_test "tests/$suite" "$suite"; }

compiler_flags="-O1 -Werror"
ctest_arguments=("${@:2}")
requested=${1:-}
requested=${requested%/}
if [[ $requested == bench ]]; then
  suites=("${benchmarks[@]}")
elif [[ -n ${folder_of[${requested:-/}]:-} ]]; then
  suites=("$requested")
elif [[ -n $requested && $requested != support && -d $root/tests/$requested ]]; then
  suites=()
  for suite in "${all_suites[@]}"; do
    [[ ${folder_of[$suite]}/ != "tests/$requested/"* ]] || suites+=("$suite")
  done
elif [[ -n $requested ]]; then
  echo "tests/run.sh: there is no suite '$requested'; there are: ${suites[*]} bench ${benchmarks[*]}" >&2
  exit 2
fi
if [[ $requested == bench* ]]; then
  ctest_arguments+=(--verbose)
  # The runtime, the command and the layer are measured as users build them. To show that a benchmark builds takes no
  # optimiser, and the suites' own objects will do.
  level=-O0
  [[ " $* " == *" --show-only "* ]] || level=-O2 compiler_flags="-O2 -Werror"
  cmake_options -DTICKLINE_BENCHMARK_LEVEL="$level"
fi

skip_reason_file=$(mktemp)
trap 'rm -f "$skip_reason_file"' EXIT
outcomes=()
status=0
for suite in "${suites[@]}"; do
  [[ -n $requested || " ${TICKLINE_WITHOUT:-} " != *" $suite "* ]] || continue
  say "suite $suite"
  began_s=$SECONDS
  isolated prepare_and_run_suite
  if ((isolated_status == 0)); then
    outcomes+=("passed   $suite ($((SECONDS - began_s)) s)")
  elif ((isolated_status == skipped_status)); then
    outcomes+=("skipped  $suite: $(<"$skip_reason_file")")
    [[ ${CI:-} != true ]] || status=1
    [[ -z ${TICKLINE_INSTALL_NOTHING:-} ]] || status=$skipped_status
  else
    outcomes+=("FAILED   $suite")
    status=1
  fi
done
printf '%s\n' "" "${outcomes[@]}"
exit "$status"
