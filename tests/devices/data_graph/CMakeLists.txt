include(${PROJECT_SOURCE_DIR}/examples/common/vulkan.cmake)

tickline_add_test(data_graph_test emulation_test.cpp fake_test.cpp ../vulkan/fake_driver.cpp)
tickline_unite(data_graph_test)
tickline_pass_path(data_graph_test DATA_GRAPH data_graph)

# The adapter's own tests again, on conda-forge's newer headers, lavapipe and validation layer.
tickline_add_test(vulkan_new_driver_test ../vulkan/driver_test.cpp)
set_tests_properties(vulkan_new_driver_test PROPERTIES ENVIRONMENT VK_INSTANCE_LAYERS=)

foreach(target data_graph_test vulkan_new_driver_test)
  example_use_vulkan(${target} ../vulkan/increment.comp ${PROJECT_SOURCE_DIR}/examples/data_graph/network.spvasm)
  target_link_libraries(${target} PRIVATE tickline_test_runtime)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
target_include_directories(data_graph_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
