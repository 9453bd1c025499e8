debian clang-19 lld-19 qemu-user
