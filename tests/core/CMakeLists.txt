tickline_add_test(core_test runtime.cpp fresh_process.cpp scopes_test.cpp text_test.cpp clocks_test.cpp ring_test.cpp arguments_test.cpp
                  disabled_test.cpp marks_test.cpp)
target_compile_definitions(core_test PRIVATE TICKLINE_SEPARATE_RUNTIME CORE_TEST="$<TARGET_FILE:core_test>")

if(NOT TICKLINE_VARIANT AND CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(core_test PRIVATE HAS_LOCALE)
  set_tests_properties(core_test PROPERTIES ENVIRONMENT LOCPATH=${PROJECT_SOURCE_DIR}/.tools/locales)
  tickline_add_program(core_machine machine.cpp)
  tickline_add_test(core_native_test native_test.cpp)
  tickline_pass_path(core_native_test MACHINE core_machine)
  target_compile_definitions(core_native_test PRIVATE COMPILER="${CMAKE_CXX_COMPILER}"
                                                      INCLUDE="${PROJECT_SOURCE_DIR}/include")
endif()
