# The counts are those of g++ -O2 on x86-64.
add_library(counted_library SHARED sites.cpp)
target_link_libraries(counted_library PRIVATE tickline_headers)
add_library(counted_sites OBJECT sites.cpp)
target_link_libraries(counted_sites PRIVATE tickline_headers)

tickline_add_program(counted_alone counted.cpp $<TARGET_OBJECTS:counted_sites>)
tickline_add_program(counted_shared counted.cpp)
target_link_libraries(counted_shared PRIVATE counted_library)
add_executable(counted_c c_sites.c)
target_link_libraries(counted_c PRIVATE tickline::tickline)
foreach(target counted_library counted_sites counted_alone counted_shared counted_c)
  target_compile_options(${target} PRIVATE -O2)
endforeach()

tickline_add_test(counts_test counts_test.cpp)
tickline_pass_path(counts_test ALONE counted_alone)
tickline_pass_path(counts_test SHARED counted_shared)
tickline_pass_path(counts_test IN_C counted_c)

# The same program from another compiler.
function(count_with definition)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/counted_${definition})
  file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/include/*.hpp)
  add_custom_command(OUTPUT ${program}
    COMMAND ${ARGN} -std=c++17 -O2 -pthread -I${PROJECT_SOURCE_DIR}/include counted.cpp sites.cpp -o ${program}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS counted.cpp sites.cpp ${headers})
  add_custom_target(build_${definition} ALL DEPENDS ${program})
  target_compile_definitions(counts_test PRIVATE ${definition}="${program}")
endfunction()
count_with(BY_CLANG clang++)
count_with(AARCH64 aarch64-linux-gnu-g++ -static)
