debian clang g++-aarch64-linux-gnu qemu-user
