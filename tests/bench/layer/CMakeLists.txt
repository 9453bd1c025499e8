include(${PROJECT_SOURCE_DIR}/examples/common/vulkan.cmake)

tickline_add_benchmark(layer_overhead overhead.cpp)
example_use_vulkan(layer_overhead ../../devices/vulkan/increment.comp)
add_dependencies(layer_overhead tickline_layer)
set_tests_properties(layer_overhead PROPERTIES ENVIRONMENT VK_ADD_LAYER_PATH=${PROJECT_BINARY_DIR}/examples/vulkan_layer)
