#!/usr/bin/env bash
# Fails if the headers have a public macro, define or variable that this suite does not use.
set -euo pipefail
names() { grep -rhoE '\bTICKLINE_[A-Z_]+[A-Z]\b' "$1" | grep -v ^TICKLINE_DETAIL | sort -u; }
missing=$(comm -23 <(names include) <(names tests/project/compatibility))
[[ -z $missing ]] || { echo "tests/project/compatibility does not use: $missing" && exit 1; }
