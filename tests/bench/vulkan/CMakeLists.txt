include(${PROJECT_SOURCE_DIR}/examples/common/vulkan.cmake)

tickline_add_benchmark(vulkan_overhead overhead.cpp)
example_use_vulkan(vulkan_overhead ../../devices/vulkan/increment.comp)

tickline_add_benchmark(vulkan_queues queues.cpp)
example_use_vulkan(vulkan_queues ../../devices/vulkan/increment.comp)
