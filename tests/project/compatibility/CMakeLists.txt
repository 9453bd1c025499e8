# Programs that use every public name, a file or a folder for each topic. Users' programs do the same, so whatever makes
# one of these change needs an upgrade step in docs/changelog.md.
file(GLOB topics CONFIGURE_DEPENDS *.cpp)
add_library(compatibility OBJECT ${topics})
add_library(compatibility_disabled OBJECT ${topics})
target_compile_definitions(compatibility_disabled PRIVATE TICKLINE_DISABLE)
foreach(target compatibility compatibility_disabled)
  target_link_libraries(${target} PRIVATE tickline::tickline)
  target_include_directories(${target} SYSTEM PRIVATE ${DATA_GRAPH_INCLUDE})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_executable(compatibility_program $<TARGET_OBJECTS:compatibility>)
target_link_libraries(compatibility_program PRIVATE tickline::tickline tickline::vulkan)
add_test(NAME host_names COMMAND compatibility_program)
set_tests_properties(host_names PROPERTIES ENVIRONMENT
  "TICKLINE_OUTPUT=;TICKLINE_ENABLED=on;TICKLINE_BUFFER_MB=1;TICKLINE_CATEGORIES=-none;TICKLINE_STREAM=off;TICKLINE_CRASH_DUMP=off;TICKLINE_DUMP_SIGNAL=USR1;TICKLINE_SUMMARY=;TICKLINE_SUMMARY_FILTER=max_depth=9,min_height=0,siblings,loops_only;TICKLINE_FUNCTIONS=max_depth=9,min_ns=1,-std::*;TICKLINE_QUIET=on"
  FAIL_REGULAR_EXPRESSION "accepts")

add_test(NAME dsp_names COMMAND clang++-19 @compile_flags.txt -fsyntax-only -Wall -Werror names.cpp
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/dsp)
add_test(NAME no_name_is_left_out COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_complete.sh
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/commented/include/a.hpp "#define TICKLINE_NOVELTY\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/commented/tests/project/compatibility/a.cpp "// TICKLINE_NOVELTY\n/* TICKLINE_NOVELTY */\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/commented/tests/project/compatibility/CMakeLists.txt "# TICKLINE_NOVELTY\n")
add_test(NAME a_comment_is_no_use COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_complete.sh
         WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/commented)
set_tests_properties(a_comment_is_no_use PROPERTIES PASS_REGULAR_EXPRESSION "does not use: TICKLINE_NOVELTY")

add_test(NAME when_full COMMAND compatibility_program)
set_tests_properties(when_full PROPERTIES ENVIRONMENT "TICKLINE_OUTPUT=;TICKLINE_WHEN_FULL=wait;TICKLINE_RING_FILE=" FAIL_REGULAR_EXPRESSION "accepts")

file(GLOB part_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS part_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
