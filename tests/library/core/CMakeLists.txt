tickline_add_test(core_test fresh_process.cpp scopes_test.cpp text_test.cpp clocks_test.cpp ring_test.cpp arguments_test.cpp
                  disabled_test.cpp marks_test.cpp)
target_compile_definitions(core_test PRIVATE CORE_TEST="$<TARGET_FILE:core_test>")
target_link_libraries(core_test PRIVATE tickline_test_runtime)
tickline_unite(core_test)
set_source_files_properties(ring_test.cpp disabled_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(NOT TICKLINE_VARIANT AND CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(core_test PRIVATE HAS_LOCALE)
  set_tests_properties(core_test PROPERTIES ENVIRONMENT LOCPATH=${PROJECT_SOURCE_DIR}/.tools/locales)
  tickline_add_program(core_machine machine.cpp)
  tickline_add_test(core_native_test native_test.cpp)
  tickline_pass_path(core_native_test MACHINE core_machine)
  target_compile_definitions(core_native_test PRIVATE COMPILER="${CMAKE_CXX_COMPILER}"
                                                      INCLUDE="${PROJECT_SOURCE_DIR}/include")
endif()
