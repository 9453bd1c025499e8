# The test builds these two as a user does, through examples/run.sh.
set_target_properties(halide executorch PROPERTIES EXCLUDE_FROM_ALL ON)

tickline_add_test(runtimes_test executorch_test.cpp halide_test.cpp)
target_link_libraries(runtimes_test PRIVATE tickline_test_runtime halide_pipelines executorch_cpu -lexecutorch_etdump)
target_include_directories(runtimes_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_compile_options(runtimes_test PRIVATE -O0)
target_compile_definitions(runtimes_test PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples"
                                                 EXECUTORCH_PACKAGE="${executorch_DIR}/../..")
set_tests_properties(runtimes_test PROPERTIES ENVIRONMENT TICKLINE_OUTPUT=)
