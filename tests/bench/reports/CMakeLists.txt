tickline_add_benchmark(reports_bench main.cpp instrumented.cpp)
set_source_files_properties(instrumented.cpp PROPERTIES COMPILE_OPTIONS -finstrument-functions)
tickline_add_benchmark(kinds_bench kinds.cpp)
