add_executable(c_kernels main.c pool.c)
target_link_libraries(c_kernels PRIVATE tickline::tickline)
