include(${PROJECT_SOURCE_DIR}/examples/common/vulkan.cmake)

tickline_add_program(layer_plain_program plain_program.cpp)
example_use_vulkan(layer_plain_program ../../devices/vulkan/increment.comp sized.comp endless.comp shaped.comp)

tickline_add_program(layer_own_tracer own_tracer.cpp)
example_use_vulkan(layer_own_tracer)
target_compile_options(layer_own_tracer PRIVATE -O0)

tickline_link_layer(layer_for_android android_exports.map)

tickline_add_test(layer_test parts_test.cpp recording_test.cpp programs_test.cpp steps_test.cpp report_test.cpp
                  fake_test.cpp ../../devices/vulkan/fake_driver.cpp)
example_use_vulkan(layer_test ../../devices/vulkan/increment.comp sized.comp)
target_include_directories(layer_test PRIVATE ${PROJECT_SOURCE_DIR}/examples/tools
                                              ${PROJECT_SOURCE_DIR}/tests/devices)
target_compile_options(layer_test PRIVATE -O0)
tickline_unite(layer_test)
tickline_pass_path(layer_test PLAIN_PROGRAM layer_plain_program)
tickline_pass_path(layer_test OWN_TRACER layer_own_tracer)
tickline_pass_path(layer_test LAYER tickline_layer)
tickline_pass_path(layer_test LAYER_FOR_ANDROID layer_for_android)
tickline_pass_path(layer_test COMMAND tickline_command)
tickline_pass_path(layer_test VULKAN_COMPUTE vulkan_compute)
target_compile_definitions(layer_test PRIVATE CMAKE="${CMAKE_COMMAND}" BUILD="${PROJECT_BINARY_DIR}"
                           PYTHON="${LAYER_PYTHON}" SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}"
                           LAVAPIPE="/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json")
target_link_libraries(layer_test PRIVATE tickline_test_runtime ${CMAKE_DL_LIBS})
