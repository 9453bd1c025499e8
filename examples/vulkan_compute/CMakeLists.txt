include(../common/vulkan.cmake)

add_executable(vulkan_compute main.cpp)
target_link_libraries(vulkan_compute PRIVATE tickline::vulkan)
example_use_vulkan(vulkan_compute matmul.comp bias_relu.comp softmax.comp)
