debian clang libvulkan-dev
