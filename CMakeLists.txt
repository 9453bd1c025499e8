cmake_minimum_required(VERSION 3.21)
project(tickline VERSION 1.2.0 DESCRIPTION "A header-only C++17 tracer that writes Chrome trace JSON" LANGUAGES CXX)

option(TICKLINE_BUILD_TESTS "Build Tickline's tests" ${PROJECT_IS_TOP_LEVEL})
option(TICKLINE_BUILD_EXAMPLES "Build Tickline's examples" ${PROJECT_IS_TOP_LEVEL})
option(TICKLINE_BUILD_TOOLS "Build and install the tickline command and the Vulkan layer" OFF)
option(TICKLINE_INSTALL "Install Tickline's headers and package files" ${PROJECT_IS_TOP_LEVEL})

# A language can't be enabled from below, and the runtime behind tickline.h is C++.
if(NOT PROJECT_IS_TOP_LEVEL)
  get_directory_property(parent PARENT_DIRECTORY)
  get_directory_property(parent_has_c DIRECTORY ${parent} DEFINITION CMAKE_C_COMPILER_LOADED)
  get_directory_property(parent_has_cxx DIRECTORY ${parent} DEFINITION CMAKE_CXX_COMPILER_LOADED)
  if(parent_has_c AND NOT parent_has_cxx)
    message(WARNING "Tickline's runtime is C++: to link tickline::tickline, add CXX to the LANGUAGES of your project()")
  endif()
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

# The headers alone, as a bare -I has them. It is no public target.
add_library(tickline_headers INTERFACE)
add_library(tickline INTERFACE)
add_library(tickline::tickline ALIAS tickline)
foreach(target tickline tickline_headers)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_compile_options(${target} INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/Zc:preprocessor>)
  target_link_libraries(${target} INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Whatever links the target compiles the runtime once, with its own flags, and its other files hold only the macros.
target_sources(tickline INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/tickline/runtime.cpp>
                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tickline/runtime.cpp>)
target_compile_definitions(tickline INTERFACE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:TICKLINE_DETAIL_LINKS_RUNTIME>)

# The same for the Vulkan tracer. Whatever links it brings Vulkan-Headers, as it does for its own files.
add_library(tickline_vulkan INTERFACE)
add_library(tickline::vulkan ALIAS tickline_vulkan)
set_target_properties(tickline_vulkan PROPERTIES EXPORT_NAME vulkan)
target_link_libraries(tickline_vulkan INTERFACE tickline)
target_sources(tickline_vulkan INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/tickline/vulkan/runtime.cpp>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tickline/vulkan/runtime.cpp>)
target_compile_definitions(tickline_vulkan INTERFACE TICKLINE_DETAIL_LINKS_VULKAN)

add_custom_target(tickline_single_file
  COMMAND ${CMAKE_COMMAND} -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DLICENSE=${PROJECT_SOURCE_DIR}/LICENSE
          -DOUTPUT=${PROJECT_BINARY_DIR}/single_file -P ${PROJECT_SOURCE_DIR}/tests/builds/package/single_file.cmake
  COMMENT "Writing a single-file copy of each public header to single_file/tickline"
  VERBATIM)

if(TICKLINE_INSTALL)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(tickline-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  file(CONFIGURE OUTPUT tickline-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX) # The runtime behind tickline.h is C++.
endif()
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/tickline-targets.cmake")
]])

  # The path is relative to the file itself, so that an installed tree can be moved.
  file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(RELATIVE_PATH pc_to_libraries ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
  set(pc_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER pc_libraries INCLUDE REGEX "\\+\\+|^m$")
  list(APPEND pc_libraries ${CMAKE_DL_LIBS})
  list(TRANSFORM pc_libraries PREPEND -l)
  list(JOIN pc_libraries " " pc_libraries)
  file(CONFIGURE OUTPUT tickline.pc @ONLY CONTENT [[
includedir=${pcfiledir}/@pc_to_headers@
libdir=${pcfiledir}/@pc_to_libraries@

Name: tickline
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -ltickline_c -pthread @pc_libraries@
]])

  # pkg-config can't add a source file to a build, so the functions of tickline.h come as an archive. The linker takes
  # nothing from it for a C++ program. Installing builds it, since the library has no other build step.
  add_library(tickline_c STATIC EXCLUDE_FROM_ALL include/tickline/runtime.cpp)
  target_link_libraries(tickline_c PRIVATE tickline_headers)
  target_compile_definitions(tickline_c PRIVATE TICKLINE_SEPARATE_RUNTIME)
  target_compile_options(tickline_c PRIVATE $<$<AND:$<CONFIG:>,$<NOT:$<CXX_COMPILER_ID:MSVC>>>:-O2>)
  set_target_properties(tickline_c PROPERTIES POSITION_INDEPENDENT_CODE ON)
  install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${CMAKE_BINARY_DIR}\" --target tickline_c
                                $<$<BOOL:$<CONFIG>>:--config $<CONFIG>> COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES $<TARGET_FILE:tickline_c> TYPE LIB)

  set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/tickline)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(TARGETS tickline tickline_vulkan EXPORT tickline-targets)
  install(EXPORT tickline-targets NAMESPACE tickline:: DESTINATION ${package_folder})
  install(FILES ${PROJECT_BINARY_DIR}/tickline-config.cmake ${PROJECT_BINARY_DIR}/tickline-config-version.cmake
          DESTINATION ${package_folder})
  install(FILES ${PROJECT_BINARY_DIR}/tickline.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
  install(FILES LICENSE TYPE DOC)
endif()

if(TICKLINE_BUILD_EXAMPLES OR TICKLINE_BUILD_TESTS OR TICKLINE_BUILD_TOOLS)
  # clang-tidy reads the standard from the command line, so it is spelled out even where it is the default.
  if(NOT DEFINED CMAKE_CXX_STANDARD)
    set(CMAKE_CXX_STANDARD 17)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  # A cross build that names only a C++ compiler would be given the host's for C.
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_C_COMPILER)
    enable_language(C)
  endif()
  set(CMAKE_C_STANDARD 11)
  set(TICKLINE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
  if(NOT MSVC)
    add_compile_options(${TICKLINE_WARNINGS})
  endif()
endif()

set(programs "")
if(TICKLINE_BUILD_EXAMPLES)
  set(TICKLINE_EXAMPLES quick_start CACHE STRING "The examples and tools to build")
  set(programs ${TICKLINE_EXAMPLES})
endif()
if(TICKLINE_BUILD_TOOLS)
  list(APPEND programs tickline vulkan_layer)
endif()
list(REMOVE_DUPLICATES programs)
foreach(program IN LISTS programs)
  if(program STREQUAL "tickline")
    set(source examples/tools/command)
  elseif(EXISTS ${PROJECT_SOURCE_DIR}/examples/tools/${program})
    set(source examples/tools/${program})
  else()
    set(source examples/${program})
  endif()
  add_subdirectory(${source} examples/${program})
endforeach()

if(PROJECT_IS_TOP_LEVEL AND TARGET tickline_command)
  include(examples/tools/tarball.cmake)
endif()

if(TICKLINE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
