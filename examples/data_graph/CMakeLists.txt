include(../common/vulkan.cmake)

add_executable(data_graph main.cpp)
target_link_libraries(data_graph PRIVATE tickline::tickline)
example_use_vulkan(data_graph network.spvasm)
