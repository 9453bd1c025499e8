tickline_add_test(selfcheck_test scripts_test.cpp support_test.cpp)
target_compile_definitions(selfcheck_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
