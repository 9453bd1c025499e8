tickline_add_test(image_test image_test.cpp)
target_compile_definitions(image_test PRIVATE CAPTURE_FILE="${PROJECT_SOURCE_DIR}/tests/devices/hexagon/data/version_1.capture")

add_test(NAME nothing_of_the_host_is_included WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -I${PROJECT_SOURCE_DIR}/include -I.. -MM image_test.cpp)
set_tests_properties(nothing_of_the_host_is_included PROPERTIES PASS_REGULAR_EXPRESSION "read/image_reader.hpp"
                                                                FAIL_REGULAR_EXPRESSION "tickline/host/")
