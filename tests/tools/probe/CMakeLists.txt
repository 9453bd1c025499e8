find_package(Vulkan REQUIRED)

add_library(probe_faulty_driver MODULE faulty_driver.cpp)
target_include_directories(probe_faulty_driver PRIVATE ${Vulkan_INCLUDE_DIRS})
target_link_libraries(probe_faulty_driver PRIVATE ${CMAKE_DL_LIBS})

tickline_add_test(probe_analysis jump_test.cpp search_test.cpp sweep_csv_test.cpp)
tickline_add_test(probe_kernels kernels_test.cpp)
target_link_libraries(probe_kernels PRIVATE Vulkan::Vulkan tickline_test_runtime)
target_compile_options(probe_kernels PRIVATE -O0)
foreach(test probe_analysis probe_kernels)
  target_include_directories(${test} PRIVATE ${PROJECT_SOURCE_DIR}/examples/tools/gpu_probe)
endforeach()

tickline_add_test(probe_program program_test.cpp)
tickline_pass_path(probe_program GPU_PROBE gpu_probe)
tickline_pass_path(probe_program FAULTY_DRIVER probe_faulty_driver)
target_compile_definitions(probe_program PRIVATE SWEEPS="${CMAKE_CURRENT_SOURCE_DIR}/sweeps")
