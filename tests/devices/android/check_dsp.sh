#!/usr/bin/env bash
# check_dsp.sh COMPILER FLAG...: compiles every feature of the DSP's side, and fails if that needs any library.
set -euo pipefail
root=$(dirname "$0")/../../..
compile=("$@" --target=hexagon-unknown-elf -mv66 -O2 -fPIC -ffreestanding -Werror -I"$root/include" -c)
"${compile[@]}" -std=c++17 -fno-exceptions -fno-rtti -DWITH_{START,LOOPS,LWP,FUNCTIONS,THE_REST} \
  "$root/tests/devices/hexagon/dsp/every_macro.cpp" -o dsp.o
"${compile[@]}" -std=c11 "$root/tests/library/c/macros.c" -o dsp_c.o
symbols=$(nm dsp.o)
grep -q lwp_handler <<<"$symbols"
if grep ' U ' <<<"$symbols" | grep -v _GLOBAL_OFFSET_TABLE_; then exit 1; fi
