tickline_add_test(examples_test examples_test.cpp)
target_compile_definitions(examples_test PRIVATE RUN_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/run.sh")
