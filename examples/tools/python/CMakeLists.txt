# The extension module of the Python package. pyproject.toml builds it with the command and the layer.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# The runtime is a target of its own so that its flags hold no path of Python's, and a compiler cache can share it.
add_library(tickline_python_runtime OBJECT runtime.cpp)
target_link_libraries(tickline_python_runtime PUBLIC tickline_headers)
target_compile_definitions(tickline_python_runtime PUBLIC TICKLINE_SEPARATE_RUNTIME)

add_library(tickline_python MODULE module.cpp)
target_link_libraries(tickline_python PRIVATE tickline_python_runtime Python::Module)
target_compile_definitions(tickline_python PRIVATE Py_LIMITED_API=0x030B0000)
# Calls to tickline.h's functions go straight to this module's own, whatever release another library brings.
target_link_options(tickline_python PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(tickline_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                                 LIBRARY_OUTPUT_DIRECTORY tickline)
set_target_properties(tickline_python tickline_python_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O")
  target_compile_options(tickline_python_runtime PUBLIC -O2)
endif()

if(SKBUILD)
  install(TARGETS tickline_python DESTINATION .)
else()
  # This build folder can then go on PYTHONPATH.
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tickline/*.py*)
  foreach(file IN LISTS files)
    configure_file(${file} ${file} COPYONLY)
  endforeach()
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/tickline/include SYMBOLIC)
endif()
