# tickline.h, in a program with the runtime's object and with tracing compiled out.
add_library(compatibility_c OBJECT names.c)
add_executable(compatibility_c_disabled names.c)
target_compile_definitions(compatibility_c_disabled PRIVATE TICKLINE_DISABLE WITH_MAIN)
foreach(target compatibility_c compatibility_c_disabled)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endforeach()
target_sources(compatibility_program PRIVATE $<TARGET_OBJECTS:compatibility_c>)
add_test(NAME c_names_disabled COMMAND compatibility_c_disabled)
add_test(NAME c_names_on_dsp COMMAND clang-19 --target=hexagon-unknown-linux-musl -ffreestanding -fsyntax-only -Wall -Werror
                                     -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/names.c)
