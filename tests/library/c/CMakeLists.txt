include(${PROJECT_SOURCE_DIR}/examples/common/hexagon.cmake)

# One runtime serves the programs and the libraries, which export its functions even though they hide their own.
add_library(c_runtime OBJECT ${PROJECT_SOURCE_DIR}/include/tickline/runtime.cpp)
target_link_libraries(c_runtime PUBLIC tickline_headers)
target_compile_definitions(c_runtime PUBLIC TICKLINE_SEPARATE_RUNTIME)
set_target_properties(c_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
add_library(c_runtime_library SHARED $<TARGET_OBJECTS:c_runtime>)
add_library(c_cxx_library SHARED cxx_part.cpp)
target_link_libraries(c_runtime_library PRIVATE tickline_headers)
target_link_libraries(c_cxx_library PRIVATE c_runtime)

add_library(c_scenarios OBJECT scenarios.c cxx_part.cpp)
target_link_libraries(c_scenarios PUBLIC c_runtime ${CMAKE_DL_LIBS})
add_executable(as_c macros.c)
foreach(standard 11 17)
  file(CONFIGURE OUTPUT macros_${standard}.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/macros.c\"\n")
  add_library(macros_${standard} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/macros_${standard}.cpp)
  target_include_directories(macros_${standard} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(macros_${standard} PRIVATE TICKLINE_SEPARATE_RUNTIME)
  set_target_properties(macros_${standard} PROPERTIES CXX_STANDARD ${standard})
  add_executable(as_cxx${standard} $<TARGET_OBJECTS:macros_${standard}>)
endforeach()

tickline_add_test(c_test c_test.cpp device_test.cpp)
target_link_libraries(c_test PRIVATE c_runtime)
target_compile_options(c_test PRIVATE -O0)
target_compile_definitions(c_test PRIVATE SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/spans.py")
set_tests_properties(c_test PROPERTIES ENVIRONMENT TICKLINE_OUTPUT=)
foreach(program as_c as_cxx11 as_cxx17)
  target_link_libraries(${program} PRIVATE c_scenarios c_runtime)
  string(TOUPPER ${program} macro)
  tickline_pass_path(c_test ${macro} ${program})
endforeach()
tickline_pass_path(c_test RUNTIME c_runtime_library)
tickline_pass_path(c_test CXX_PART c_cxx_library)
tickline_pass_path(c_test C_KERNELS c_kernels)
tickline_pass_path(c_test OPENCL_COMPUTE opencl_compute)

add_custom_command(OUTPUT macros_on_dsp.o
  COMMAND ${TICKLINE_HEXAGON_COMPILER} --target=hexagon-unknown-linux-musl -mv67 -x c -std=c11 -O2 -fPIC -ffreestanding
          -nostdlibinc ${TICKLINE_WARNINGS} -Werror -I${PROJECT_SOURCE_DIR}/include -MD -MF macros_on_dsp.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/macros.c -o ${CMAKE_CURRENT_BINARY_DIR}/macros_on_dsp.o
  DEPENDS macros.c
  DEPFILE macros_on_dsp.d
  VERBATIM)
tickline_compile_for_hexagon(c_test ON_DSP c_on_dsp dsp/main.cpp -Werror ${CMAKE_CURRENT_BINARY_DIR}/macros_on_dsp.o)
add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/c_on_dsp APPEND COMMAND true DEPENDS macros_on_dsp.o)
