# Cross-compiles each suite that lists `aarch64`, `arm` or `windows` in its `variants` file, and runs it emulated.

# cross_compile SYSTEM PROCESSOR COMPILER EMULATOR...
cross_compile() {
  local emulator=("${@:4}")
  # Debian keeps doctest among the host's headers, which a cross compiler must not see.
  local doctest=$build_root/variants/doctest_only
  mkdir -p "$doctest"
  ln -sfn /usr/include/doctest "$doctest/doctest"
  cmake_options -DCMAKE_SYSTEM_NAME="$1" -DCMAKE_SYSTEM_PROCESSOR="$2" -DCMAKE_CXX_COMPILER="$3" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${emulator[*]}")" -DTICKLINE_DOCTEST_INCLUDE="$doctest"
  export TICKLINE_TEST_EMULATOR=${emulator[*]}
}

prepare_aarch64() {
  debian g++-aarch64-linux-gnu qemu-user
  cross_compile Linux aarch64 aarch64-linux-gnu-g++ qemu-aarch64 -L /usr/aarch64-linux-gnu
}

prepare_arm() {
  debian g++-arm-linux-gnueabihf qemu-user
  compiler_flags+=" -Wno-psabi" # notes about a change in GCC 7
  cross_compile Linux arm arm-linux-gnueabihf-g++ qemu-arm -L /usr/arm-linux-gnueabihf
}

prepare_windows() {
  debian g++-mingw-w64-x86-64-posix wine wine64
  local compiler=x86_64-w64-mingw32-g++-posix libraries
  libraries=$(dirname "$("$compiler" -print-libgcc-file-name)")
  # clang-tidy can't find these by itself.
  compiler_flags+=" -isystem $libraries/include/c++ -isystem $libraries/include/c++/x86_64-w64-mingw32"
  cross_compile Windows AMD64 "$compiler" wine
  # Wine starts a Windows program's children itself.
  unset TICKLINE_TEST_EMULATOR
  WINEPREFIX=$(mkdir -p "$tools/wine" && cd "$tools/wine" && pwd -P)
  WINEPATH="$libraries;/usr/x86_64-w64-mingw32/lib"
  # With Mono and Gecko switched off Wine offers no download, and a crash opens no debugger.
  export WINEPREFIX WINEPATH WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=' LC_ALL=C.UTF-8
  trap 'wineserver --kill || true' EXIT # it may have gone by itself
  wineserver --persistent=600 || true
  wineboot --init >/dev/null 2>&1
}

run_suite() { run_variants aarch64 arm windows; }
