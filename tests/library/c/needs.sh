debian python3 clang-19 lld-19 qemu-user
example c_kernels
example opencl_compute
