tickline_add_program(recorder recorder.cpp)
target_link_libraries(recorder PRIVATE tickline_test_runtime)
target_compile_options(recorder PRIVATE -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=)

tickline_add_test(command_test convert_test.cpp damage_test.cpp foreign_test.cpp perfetto_test.cpp placement_test.cpp
                  producers_test.cpp replay_test.cpp)
tickline_unite(command_test)
target_link_libraries(command_test PRIVATE tickline_command_library)
tickline_pass_path(command_test RECORDER recorder)
tickline_pass_path(command_test PROGRAM tickline_command)
target_compile_definitions(command_test PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests"
                                                COMMAND_BUILD="${PROJECT_BINARY_DIR}/examples/tickline")
