cmake_minimum_required(VERSION 3.21)
project(tickline VERSION 0.1.0 DESCRIPTION "A header-only C++17 tracer that writes Chrome trace JSON" LANGUAGES CXX)

option(TICKLINE_BUILD_TESTS "Build Tickline's tests" ${PROJECT_IS_TOP_LEVEL})
option(TICKLINE_BUILD_EXAMPLES "Build Tickline's examples" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_library(tickline INTERFACE)
add_library(tickline::tickline ALIAS tickline)
target_include_directories(tickline INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(tickline INTERFACE cxx_std_17)
target_link_libraries(tickline INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

if(TICKLINE_BUILD_EXAMPLES OR TICKLINE_BUILD_TESTS)
  # clang-tidy reads the standard from the command line, so it is spelled out even where it is the default.
  if(NOT DEFINED CMAKE_CXX_STANDARD)
    set(CMAKE_CXX_STANDARD 17)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(TICKLINE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
  if(NOT MSVC)
    add_compile_options(${TICKLINE_WARNINGS})
  endif()
endif()

if(TICKLINE_BUILD_EXAMPLES)
  set(TICKLINE_EXAMPLES quick_start CACHE STRING "The folders under examples/ to build")
  foreach(example IN LISTS TICKLINE_EXAMPLES)
    add_subdirectory(examples/${example})
  endforeach()
endif()

if(TICKLINE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
