#!/usr/bin/env bash
# Counts an event's instructions in a shared library on AArch64, with Android's branches, for both kinds of TLS.
set -euo pipefail
tests=$(cd "$(dirname "$0")/../.." && pwd)
compile=(clang++ --target=aarch64-linux-gnu -std=c++17 -fPIC -D__ANDROID__ -DTICKLINE_SEPARATE_RUNTIME
  -isystem "$tests/devices/android/device" -I"$tests/../include")
# Loading the C++ library would take more instructions than all that is counted.
link=(-static-libstdc++ -static-libgcc -Xlinker --gc-sections -Xlinker --exclude-libs=ALL)
"${compile[@]}" -c "$tests/library/counts/counted.cpp"
"${compile[@]}" -c "$tests/devices/android/device/system.cpp" -ffunction-sections -fvisibility=hidden

# total FUNCTION CALLS: QEMU logs a line for each instruction.
total() {
  TICKLINE_OUTPUT='' qemu-aarch64 -L /usr/aarch64-linux-gnu -singlestep -d exec,nochain ./counted "$1" "$2" 2>&1 | grep -c ^Trace
}
calls=2032
further() { echo $(($(total "$1" $((2 * calls))) - $(total "$1" $calls))); }

for tls in -fno-emulated-tls -femulated-tls; do
  "${compile[@]}" -O2 $tls -shared "$tests/library/counts/sites.cpp" "$tests/../include/tickline/runtime.cpp" system.o \
    "${link[@]}" -o libsites.so
  "${compile[@]}" counted.o "$PWD/libsites.so" "${link[@]}" -o counted
  empty=$(further nothing)
  for function in one_scope one_integer instant; do
    echo "$tls $function: $((($(further $function) - empty + calls / 2) / calls)) instructions"
  done
done
