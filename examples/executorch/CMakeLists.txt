find_package(executorch REQUIRED)

# The package defines targets only for CMake 3.28 and later, so this uses its variables.
add_library(executorch_cpu INTERFACE)
target_include_directories(executorch_cpu SYSTEM INTERFACE ${EXECUTORCH_INCLUDE_DIRS})
target_compile_definitions(executorch_cpu INTERFACE ${EXECUTORCH_COMPILE_DEFINITIONS})
target_link_directories(executorch_cpu INTERFACE ${EXECUTORCH_RUNTIME_LIBRARY_DIR})
# The kernels and the delegate register themselves, so nothing refers to their libraries.
target_link_libraries(executorch_cpu INTERFACE -Wl,--no-as-needed -lexecutorch -lexecutorch_kernels_optimized
                                               -lexecutorch_backend_xnnpack)

add_executable(executorch main.cpp)
target_link_libraries(executorch PRIVATE tickline::tickline executorch_cpu)
target_compile_definitions(executorch PRIVATE MODEL_PATH="${CMAKE_CURRENT_SOURCE_DIR}/model.pte")
