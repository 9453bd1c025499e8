if(WIN32)
  set(platform windows)
else()
  set(platform posix)
endif()

# This code is not under test, and reading traces with a sanitizer on would take most of the tests' time.
string(REGEX REPLACE " -Og -g1 -fsanitize.*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")

add_library(tickline_test_support STATIC files.cpp json.cpp process.cpp process_${platform}.cpp trace.cpp)
target_include_directories(tickline_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)

add_library(tickline_test_main STATIC main.cpp)
target_link_libraries(tickline_test_main PUBLIC tickline_test_support doctest::doctest)
# These asserts compile about twice as fast; an exception inside one fails the test case instead of the assert.
target_compile_definitions(tickline_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
if(NOT MSVC)
  target_compile_options(tickline_test_main PRIVATE -O0)
endif()
