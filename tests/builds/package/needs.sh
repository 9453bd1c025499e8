debian ccache ninja-build clang-19 git libvulkan-dev pkgconf g++-mingw-w64-x86-64-posix
