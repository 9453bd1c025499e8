debian valgrind binutils clang g++-aarch64-linux-gnu qemu-user
