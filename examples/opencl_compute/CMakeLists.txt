find_package(OpenCL REQUIRED)
add_executable(opencl_compute main.cpp)
target_link_libraries(opencl_compute PRIVATE tickline::tickline OpenCL::OpenCL)
