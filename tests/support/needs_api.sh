# shellcheck shell=bash
# What a needs.sh may call, and the build step that tests/run.sh and examples/run.sh share. See docs/internals/testing.md.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$root/.tools
build_root=${TICKLINE_BUILD_DIR:-$root/build}
jobs=${TICKLINE_JOBS:-$(getconf _NPROCESSORS_ONLN)}
readonly skipped_status=77
cmake_arguments=()
examples=()

say() { echo "== $*" >&2; }

# skip REASON: gives up on this suite or example because something that it needs can't be had.
skip() {
  say "$*"
  echo "$*" >"${skip_reason_file:-/dev/null}"
  exit "$skipped_status"
}

# with_lock NAME COMMAND...: two runs at once must not install the same thing.
with_lock() {
  mkdir -p "$tools"
  (flock 9 && "${@:2}") 9>"$tools/$1.lock" >&2 </dev/null
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "$@"
}

# debian PACKAGE...: installs those that are missing.
debian() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so these packages' equivalents are taken to be installed: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  [[ -z ${TICKLINE_INSTALL_NOTHING:-} ]] || skip "these Debian packages are missing: ${missing[*]}"
  say "installing Debian packages: ${missing[*]}"
  with_lock apt apt_install "${missing[@]}" || skip "could not install the Debian packages ${missing[*]}"
}

create_conda() { micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@"; }
create_pypi() { /usr/bin/python3 -m venv "$prefix" && "$prefix/bin/pip" install -q "$@"; }

create_once() {
  [[ -e $prefix/.complete ]] && return
  rm -rf "$prefix"
  "$@" && touch "$prefix/.complete"
}

# The folder is named after the pins, so a changed pin gets a fresh one and equal pins share one.
install_prefix() {
  local kind=$1 name
  shift
  name=$kind-$(cksum <<<"$*" | cut -d ' ' -f 1)
  mkdir -p "$tools"
  prefix=$(cd "$tools" && pwd -P)/$name
  [[ -e $prefix/.complete ]] && return
  [[ -z ${TICKLINE_INSTALL_NOTHING:-} ]] || skip "these packages are not in .tools: $*"
  [[ $kind != conda ]] || command -v micromamba >/dev/null || skip "micromamba is needed to install $*"
  say "installing into .tools/$name: $*"
  with_lock "$name" create_once "create_$kind" "$@" || skip "could not install $*"
}

# conda_forge PACKAGE=VERSION...: installs them into one folder, and sets $prefix to it.
conda_forge() { install_prefix conda "$@"; }

# pypi PACKAGE==VERSION...: installs them into one virtual environment, and sets $prefix to it.
pypi() {
  debian python3-venv
  install_prefix pypi "$@"
}

# cmake_options ARGUMENT...: passes them to CMake's configure step.
cmake_options() { cmake_arguments+=("$@"); }

# needs FOLDER: takes on the needs of another folder, given from the top of the repository.
needs() {
  # shellcheck source=/dev/null
  [[ ! -f $root/$1/needs.sh ]] || source "$root/$1/needs.sh"
}

# example_folder NAME: prints the folder of that example or tool, from the top of the repository.
example_folder() {
  local tool=examples/tools/${1/#tickline/command}
  if [[ -d $root/$tool ]]; then echo "$tool"; else echo "examples/$1"; fi
}

# example NAME: builds that example or tool too, so that its targets can be used.
example() {
  needs "$(example_folder "$1")"
  examples+=("$1")
}

# cmake_build FOLDER ARGUMENT...: configures the project in FOLDER and builds it.
cmake_build() {
  local folder=$1 example_list
  shift
  example_list=$(printf '%s\n' "${examples[@]}" | sort -u | paste -s -d ';')
  mkdir -p "$folder"
  ! command -v ninja >/dev/null || local -x CMAKE_GENERATOR=Ninja
  cmake -S "$root" -B "$folder" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DTICKLINE_EXAMPLES="$example_list" \
    "$@" "${cmake_arguments[@]}" >"$folder/configure.log" || {
    cat "$folder/configure.log"
    return 1
  }
  cmake --build "$folder" --parallel "$jobs"
}
