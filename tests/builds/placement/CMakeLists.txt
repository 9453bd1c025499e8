tickline_add_test(placement_test placement_test.cpp)
target_compile_definitions(placement_test PRIVATE INCLUDE="${PROJECT_SOURCE_DIR}/include"
                                                  PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs")
