include_guard()
find_program(TICKLINE_HEXAGON_COMPILER clang++-19 REQUIRED)

# tickline_compile_for_hexagon(TARGET MACRO NAME SOURCE [FLAG...]): builds SOURCE as a freestanding Hexagon program
# before TARGET, and gives TARGET its path as the string MACRO.
function(tickline_compile_for_hexagon target macro name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${TICKLINE_HEXAGON_COMPILER} --target=hexagon-unknown-linux-musl -mv67 -std=c++17 -O2 -fPIC
            -ffreestanding -fno-exceptions -fno-rtti -nostdlib -static -fuse-ld=lld -Wno-unused-command-line-argument
            ${TICKLINE_WARNINGS} ${ARGN} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/examples
            -MD -MF ${output}.d ${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${output}.d
    COMMENT "Building ${name} for Hexagon"
    VERBATIM)
  add_custom_target(${name}_for_hexagon DEPENDS ${output})
  add_dependencies(${target} ${name}_for_hexagon)
  target_compile_definitions(${target} PRIVATE ${macro}="${output}")
endfunction()
