# Programs that use every public name of release 1.0. Add to them; a change to what is here would break users too.
add_library(compatibility OBJECT host.cpp vulkan.cpp)
add_library(compatibility_disabled OBJECT host.cpp vulkan.cpp)
target_compile_definitions(compatibility_disabled PRIVATE TICKLINE_DISABLE)
foreach(target compatibility compatibility_disabled)
  target_link_libraries(${target} PRIVATE tickline::tickline)
  target_include_directories(${target} SYSTEM PRIVATE ${DATA_GRAPH_INCLUDE})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_executable(compatibility_program $<TARGET_OBJECTS:compatibility>)
target_link_libraries(compatibility_program PRIVATE tickline::tickline)
add_test(NAME host_names COMMAND compatibility_program)
set_tests_properties(host_names PROPERTIES ENVIRONMENT
  "TICKLINE_OUTPUT=;TICKLINE_ENABLED=on;TICKLINE_BUFFER_MB=1;TICKLINE_CATEGORIES=-none;TICKLINE_STREAM=off;TICKLINE_CRASH_DUMP=off;TICKLINE_DUMP_SIGNAL=USR1;TICKLINE_SUMMARY=;TICKLINE_SUMMARY_FILTER=max_depth=9,min_height=0,siblings,loops_only;TICKLINE_FUNCTIONS=max_depth=9,min_ns=1,-std::*;TICKLINE_QUIET=on"
  FAIL_REGULAR_EXPRESSION "accepts")

add_test(NAME dsp_names COMMAND clang++-19 @compile_flags.txt -fsyntax-only -Wall -Werror names.cpp
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/dsp)
add_test(NAME no_name_is_left_out COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_complete.sh
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

target_sources(compatibility_program PRIVATE release_1_1.cpp)
target_sources(compatibility_disabled PRIVATE release_1_1.cpp)
add_test(NAME when_full COMMAND compatibility_program)
set_tests_properties(when_full PROPERTIES ENVIRONMENT "TICKLINE_OUTPUT=;TICKLINE_WHEN_FULL=wait" FAIL_REGULAR_EXPRESSION "accepts")

# Each further part of a release has a file or a folder of its own.
file(GLOB parts CONFIGURE_DEPENDS release_1_1_*.cpp)
target_sources(compatibility_program PRIVATE ${parts})
target_sources(compatibility_disabled PRIVATE ${parts})
file(GLOB part_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS part_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
