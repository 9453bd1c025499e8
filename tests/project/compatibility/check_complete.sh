#!/usr/bin/env bash
# Fails if the headers have a public macro, define or variable that this suite does not use. Comments don't count.
set -euo pipefail

# shellcheck disable=SC2016 # $1 is Perl's
names() {
  {
    find "$@" -regex '.*\.[ch]\(pp\)?' -exec perl -0777 -pe 's{("(?:\\.|[^"\n])*")|//[^\n]*|/\*.*?\*/}{$1}gs' {} +
    find "$@" -regex '.*\.\(txt\|sh\)' -exec sed 's/\(^\|[[:space:]]\)#.*//' {} +
  } | grep -oE '\bTICKLINE_[A-Z_]+[A-Z]\b' | grep -v ^TICKLINE_DETAIL | sort -u
}

# Vulkan's variables need a driver, so the suites that have one set them.
shopt -s nullglob
missing=$(comm -23 <(names include) <({
  names tests/project/compatibility || true
  names /dev/null tests/devices/vulkan* tests/tools/layer* | grep ^TICKLINE_VULKAN_ || true
} | sort -u))
[[ -z $missing ]] || { echo "tests/project/compatibility does not use: $missing" && exit 1; }
