debian valgrind binutils
