tickline_add_benchmark(answers_bench main.cpp)
target_link_libraries(answers_bench PRIVATE tickline_test_runtime)
target_include_directories(answers_bench SYSTEM PRIVATE ${TICKLINE_RAPIDJSON_INCLUDE})
tickline_pass_path(answers_bench COMMAND_PATH tickline_command)
target_compile_definitions(answers_bench PRIVATE QUERY_SCRIPT="${PROJECT_SOURCE_DIR}/tests/viewer/perfetto_query.mjs")
# As a user's build has it. To show that it builds, the suites' own objects will do.
if(TICKLINE_BENCHMARK_LEVEL STREQUAL -O2)
  target_compile_options(tickline_command_library PRIVATE -O2)
endif()
