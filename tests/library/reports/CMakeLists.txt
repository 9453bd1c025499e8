tickline_add_test(reports_test runtime.cpp ../core/fresh_process.cpp summary_test.cpp invocations_test.cpp
                  whole_run_test.cpp metrics_test.cpp functions_test.cpp instrumented.cpp)
tickline_unite(reports_test)
set_source_files_properties(runtime.cpp ../core/fresh_process.cpp functions_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(reports_test PRIVATE TICKLINE_SEPARATE_RUNTIME CORE_TEST="$<TARGET_FILE:reports_test>")
set_source_files_properties(instrumented.cpp PROPERTIES COMPILE_OPTIONS -finstrument-functions)

foreach(counters page_faults hardware_counters)
  add_test(NAME reports_${counters} COMMAND reports_test --no-skip --test-case=${counters})
  set_tests_properties(reports_${counters} PROPERTIES ENVIRONMENT TICKLINE_OUTPUT=
                       SKIP_REGULAR_EXPRESSION "this machine lacks the counter"
                       PASS_REGULAR_EXPRESSION " 1 passed . 0 failed")
endforeach()

if(NOT TICKLINE_VARIANT AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_library(reports_codec SHARED codec.cpp)
  target_compile_options(reports_codec PRIVATE -O0 -w --coverage -finstrument-functions)
  target_link_options(reports_codec PRIVATE --coverage)
  tickline_add_program(reports_transcode transcode.cpp)
  target_compile_options(reports_transcode PRIVATE -O0 -finstrument-functions)
  target_link_libraries(reports_transcode PRIVATE reports_codec)

  tickline_add_test(reports_programs_test programs_test.cpp disabled_test.cpp)
  tickline_pass_path(reports_programs_test TRANSCODE reports_transcode)
  tickline_pass_path(reports_programs_test CODEC reports_codec)
  tickline_pass_path(reports_programs_test PIPELINE_PROFILE pipeline_profile)
  target_compile_definitions(reports_programs_test PRIVATE CODEC_OBJECT="$<TARGET_OBJECTS:reports_codec>")
endif()
