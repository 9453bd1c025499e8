tickline_add_test(package_test package_test.cpp)
target_compile_definitions(package_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" VERSION="${PROJECT_VERSION}")
