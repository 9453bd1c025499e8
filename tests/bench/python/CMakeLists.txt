add_test(NAME python_bench COMMAND ${PYTHON_WITH_VIZTRACER} -B ${CMAKE_CURRENT_SOURCE_DIR}/span_cost.py)
set_tests_properties(python_bench PROPERTIES RUN_SERIAL ON
                     ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/examples/python;TICKLINE_OUTPUT=")
