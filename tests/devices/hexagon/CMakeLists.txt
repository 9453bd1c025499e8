include(${PROJECT_SOURCE_DIR}/examples/common/hexagon.cmake)

tickline_add_test(hexagon_test binary_test.cpp capture_test.cpp import_test.cpp lwp_test.cpp)
tickline_unite(hexagon_test)
target_link_libraries(hexagon_test PRIVATE tickline_test_runtime)
target_compile_options(hexagon_test PRIVATE -O0)
target_compile_definitions(hexagon_test PRIVATE ROOT="${PROJECT_SOURCE_DIR}" DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
tickline_add_program(import_file import_file.cpp)
target_link_libraries(import_file PRIVATE tickline_test_runtime)
tickline_pass_path(hexagon_test CONVERT import_file)
tickline_pass_path(hexagon_test OFFLOAD hexagon_offload)
tickline_compile_for_hexagon(hexagon_test MACROS macros dsp/macros.cpp -Werror)
tickline_compile_for_hexagon(hexagon_test LWP lwp dsp/lwp.cpp -Werror)
tickline_compile_for_hexagon(hexagon_test HARDWARE hardware dsp/hardware.cpp -Werror)
tickline_compile_for_hexagon(hexagon_test FUNCTIONS functions dsp/functions.cpp -Werror -finstrument-functions)
tickline_compile_for_hexagon(hexagon_test VERSION_1 version_1 dsp/version_1.cpp -Werror)

# libFuzzer comes only with clang, whatever builds the rest.
set(fuzzer_source ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/readers.cpp)
add_custom_command(OUTPUT fuzz_readers
  COMMAND ${TICKLINE_HEXAGON_COMPILER} -std=c++17 -gline-tables-only -fsanitize=fuzzer,address,undefined
          -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS ${TICKLINE_WARNINGS} -Werror -I${PROJECT_SOURCE_DIR}/include
          -MD -MF ${CMAKE_CURRENT_BINARY_DIR}/fuzz_readers.d ${fuzzer_source} -o ${CMAKE_CURRENT_BINARY_DIR}/fuzz_readers
  DEPENDS ${fuzzer_source}
  DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/fuzz_readers.d
  VERBATIM)
add_custom_target(fuzzer ALL DEPENDS fuzz_readers)

function(add_fuzz_run name seed_file runs)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/fuzz_readers -seed=1 -runs=${runs} -timeout=60
                                -close_fd_mask=2 -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/data/${seed_file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "TICKLINE_OUTPUT=;TICKLINE_BUFFER_MB=1")
endfunction()
add_fuzz_run(fuzz_captures version_1.capture 300)
add_fuzz_run(fuzz_version_2_captures version_2.capture 300)
add_fuzz_run(fuzz_lwp_json seed_lwp.json 2000)
