set(TICKLINE_SUITES "" CACHE STRING "The suites to build here; empty to run every suite whose tools are present")
set(TICKLINE_BENCHMARK_LEVEL -O2 CACHE STRING "How the benchmarks are optimised")

find_package(doctest QUIET)
if(NOT doctest_FOUND)
  message(STATUS "Tickline's tests are left out: doctest was not found (tests/run.sh installs it)")
  return()
endif()

if(TICKLINE_DOCTEST_INCLUDE)
  set_target_properties(doctest::doctest PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${TICKLINE_DOCTEST_INCLUDE})
endif()

add_subdirectory(support)

# A program that links this compiles no runtime of its own. ccache shares the object between suites.
add_library(tickline_test_runtime OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/include/tickline/runtime.cpp)
target_link_libraries(tickline_test_runtime PUBLIC tickline_headers)
target_compile_definitions(tickline_test_runtime PUBLIC TICKLINE_SEPARATE_RUNTIME)

# tickline_add_program(NAME SOURCE...): a program with its own main, for a test to run.
function(tickline_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tickline_headers)
endfunction()

# tickline_add_test(NAME SOURCE...): a doctest program, run by CTest.
function(tickline_add_test name)
  tickline_add_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tickline_test_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# tickline_add_benchmark(NAME SOURCE...): a program with its own main, optimised and run alone.
function(tickline_add_benchmark name)
  tickline_add_program(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${TICKLINE_BENCHMARK_LEVEL})
  target_link_libraries(${name} PRIVATE tickline_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
endfunction()

# tickline_unite(TARGET): compiles its files as one, so that what they all include is compiled once.
function(tickline_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Never built: it gives clang-tidy a command for each file.
  add_library(${target}_files OBJECT EXCLUDE_FROM_ALL $<TARGET_PROPERTY:${target},SOURCES>)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target}_files PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
endfunction()

# tickline_pass_path(TARGET MACRO OTHER): builds OTHER first and gives TARGET its path as the string MACRO.
function(tickline_pass_path target macro other)
  add_dependencies(${target} ${other})
  target_compile_definitions(${target} PRIVATE ${macro}="$<TARGET_FILE:${other}>")
endfunction()

# Suites need different packages and flags, so each is built in a folder of its own when CTest comes to it.
if(NOT TICKLINE_SUITES)
  set(TICKLINE_SUITES core)
  file(GLOB other_suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*/CMakeLists.txt */*/needs.sh)
  list(FILTER other_suites EXCLUDE REGEX "^bench/|^library/core/")
  list(TRANSFORM other_suites REPLACE "^.*/(.*)/.*$" "\\1")
  list(REMOVE_DUPLICATES other_suites)
  if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
    set(other_suites "")
  endif()
  foreach(suite IN LISTS other_suites)
    add_test(NAME ${suite}_suite COMMAND env TICKLINE_INSTALL_NOTHING=1
             TICKLINE_BUILD_DIR=${PROJECT_BINARY_DIR}/suites ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${suite})
    set_tests_properties(${suite}_suite PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 3600)
  endforeach()
endif()

foreach(suite IN LISTS TICKLINE_SUITES)
  file(GLOB folder ${suite}/CMakeLists.txt library/${suite}/CMakeLists.txt devices/${suite}/CMakeLists.txt
       tools/${suite}/CMakeLists.txt builds/${suite}/CMakeLists.txt project/${suite}/CMakeLists.txt)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder} ${suite})
endforeach()
