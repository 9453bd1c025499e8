find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(TICKLINE_COMMAND_PACKAGES REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib libdw libelf libzstd re2)
find_path(TICKLINE_BOOST_INCLUDE boost/math/distributions/students_t.hpp REQUIRED)
find_path(TICKLINE_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)

# All but main(), so that tests and other programs can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(tickline_command_library STATIC ${sources})
target_include_directories(tickline_command_library PUBLIC .)
target_compile_definitions(tickline_command_library PUBLIC TICKLINE_DETAIL_IS_TOOL)
target_include_directories(tickline_command_library SYSTEM PUBLIC ${TICKLINE_PROTOZERO_INCLUDE})
target_link_libraries(tickline_command_library PUBLIC tickline_headers ZLIB::ZLIB PkgConfig::TICKLINE_COMMAND_PACKAGES
                                               PRIVATE simdjson::simdjson)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O")
  target_compile_options(tickline_command_library PRIVATE -O2)
endif()

target_include_directories(tickline_command_library SYSTEM PRIVATE ${TICKLINE_BOOST_INCLUDE})

add_executable(tickline_command main.cpp)
set_target_properties(tickline_command PROPERTIES OUTPUT_NAME tickline)
target_link_libraries(tickline_command PRIVATE tickline_command_library CLI11::CLI11)
target_compile_definitions(tickline_command PRIVATE TICKLINE_COMMAND_VERSION="${PROJECT_VERSION}")
# Parsing a command line takes no time, and optimising the parser takes longer than building all the rest.
target_compile_options(tickline_command PRIVATE -O0)

install(TARGETS tickline_command)
