# A compiler is all that it takes.
build_example() {
  command -v "${CXX:-c++}" >/dev/null || debian g++
  mkdir -p "$example_binaries"
  "${CXX:-c++}" -std=c++17 -O2 -I"$root/include" "$root/examples/quick_start/main.cpp" -pthread \
    -o "$example_binaries/quick_start"
}
