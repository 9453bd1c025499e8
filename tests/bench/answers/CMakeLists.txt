tickline_add_benchmark(answers_bench main.cpp)
target_link_libraries(answers_bench PRIVATE tickline_test_runtime)
tickline_pass_path(answers_bench COMMAND_PATH tickline_command)
target_compile_definitions(answers_bench PRIVATE QUERY_SCRIPT="${PROJECT_SOURCE_DIR}/tests/tools/viewer/perfetto_query.mjs")
