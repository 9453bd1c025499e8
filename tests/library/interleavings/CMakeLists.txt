tickline_add_test(interleavings_test ../core/fresh_process.cpp batches_test.cpp misplaced_test.cpp)
target_compile_definitions(interleavings_test PRIVATE TICKLINE_SEPARATE_RUNTIME
                                                      CORE_TEST="$<TARGET_FILE:interleavings_test>")
# Optimised, so that the compiler keeps what it knows of the thread across a fiber's switch.
target_sources(interleavings_test PRIVATE moving_fiber.cpp)
set_source_files_properties(moving_fiber.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(NOT TICKLINE_VARIANT AND CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(interleavings_test PRIVATE stepper.cpp stepped_test.cpp)
  target_compile_definitions(interleavings_test PRIVATE HAS_STEPPER)
  # The inline assembly at three levels and in both dialects, and the portable steps that it stands in for.
  set(unoptimised -O0)
  set(optimised -O2)
  set(library -Os -fPIC -masm=intel)
  set(portable -O2 -mgeneral-regs-only)
  foreach(build unoptimised optimised library portable)
    add_library(steps_${build} OBJECT steps.cpp)
    target_link_libraries(steps_${build} PRIVATE tickline_headers)
    target_compile_definitions(steps_${build} PRIVATE TICKLINE_SEPARATE_RUNTIME STEPS=${build}_steps)
    target_compile_options(steps_${build} PRIVATE ${${build}})
    target_link_libraries(interleavings_test PRIVATE steps_${build})
  endforeach()
endif()
