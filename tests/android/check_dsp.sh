#!/usr/bin/env bash
# check_dsp.sh COMPILER FLAG...: compiles every feature of the DSP's side, and fails if that needs any library.
set -euo pipefail
root=$(dirname "$0")/../..
"$@" --target=hexagon-unknown-elf -mv66 -std=c++17 -O2 -fPIC -ffreestanding -fno-exceptions -fno-rtti -Werror \
  -I"$root/include" -DWITH_{START,LOOPS,LWP,FUNCTIONS,THE_REST} -c "$root/tests/hexagon/dsp/every_macro.cpp" -o dsp.o
symbols=$(nm dsp.o)
grep -q lwp_handler <<<"$symbols"
if grep ' U ' <<<"$symbols" | grep -v _GLOBAL_OFFSET_TABLE_; then exit 1; fi
