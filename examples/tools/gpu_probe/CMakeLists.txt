find_package(Vulkan REQUIRED)

add_executable(gpu_probe main.cpp)
target_link_libraries(gpu_probe PRIVATE tickline::tickline Vulkan::Vulkan)
