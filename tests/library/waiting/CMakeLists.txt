tickline_add_test(waiting_test waiting_test.cpp ../core/fresh_process.cpp)
target_link_libraries(waiting_test PRIVATE tickline_test_runtime)
target_compile_definitions(waiting_test PRIVATE CORE_TEST="$<TARGET_FILE:waiting_test>")
set_tests_properties(waiting_test PROPERTIES TIMEOUT 300)
