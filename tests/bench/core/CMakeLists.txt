tickline_add_benchmark(core_bench main.cpp recording.cpp ../../library/counts/sites.cpp writing.cpp compiling.cpp)
target_compile_definitions(core_bench PRIVATE COMPILER="${CMAKE_CXX_COMPILER}" INCLUDE="${PROJECT_SOURCE_DIR}/include")
