find_program(HALIDE_PYTHON python3 DOC "A Python that has the halide package" REQUIRED)
find_path(HALIDE_INCLUDE HalideRuntime.h DOC "That package's include folder" REQUIRED)

set(objects sharpen.o find_edges.o halide_runtime.o)
add_custom_command(OUTPUT ${objects} sharpen.h find_edges.h
  COMMAND ${HALIDE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/pipelines.py ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS pipelines.py
  VERBATIM)
add_library(halide_pipelines STATIC ${objects})
set_target_properties(halide_pipelines PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(halide_pipelines SYSTEM PUBLIC ${HALIDE_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR})

add_executable(halide main.cpp)
target_link_libraries(halide PRIVATE tickline::tickline halide_pipelines)
