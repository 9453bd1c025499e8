debian clang-19 git libvulkan-dev pkgconf
