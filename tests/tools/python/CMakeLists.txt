add_library(traced_library SHARED traced_library.cpp)
target_link_libraries(traced_library PRIVATE tickline_python_runtime)

# tickline_add_python_test(NAME CASES [VARIABLE=VALUE...]): CASES is a module or a class in this folder.
function(tickline_add_python_test name cases)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m unittest ${cases} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
                       ENVIRONMENT "TRACED_LIBRARY=$<TARGET_FILE:traced_library>;BUILD=${PROJECT_BINARY_DIR};${ARGN}")
endfunction()

tickline_add_python_test(python_module module_test)
foreach(way Wheel GitUrl Tarball)
  tickline_add_python_test(install_${way} install_test.${way} PYTHON_TOOLS=${PYTHON_TOOLS} CXX=${CMAKE_CXX_COMPILER}
                           "CXXFLAGS=${CMAKE_CXX_FLAGS}")
endforeach()
