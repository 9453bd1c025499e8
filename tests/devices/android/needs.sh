# NDK r25 is Clang 14 with libc++ 11, and Hexagon tools 8.4 are Clang 10.
debian clang android-liblog-dev zip libvulkan-dev
conda_forge libcxx=11.1.0
cmake_options -DOLD_LIBCXX="$prefix"
conda_forge clang=10.0.0
cmake_options -DCLANG_10="$prefix/bin/clang"
example tickline
