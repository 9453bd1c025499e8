# llvm-19 has the disassembler and nm; libclang-rt-19-dev has libFuzzer.
debian clang-19 lld-19 qemu-user llvm-19 libclang-rt-19-dev
example hexagon_offload
