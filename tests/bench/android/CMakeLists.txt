add_test(NAME android_counts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/count.sh)
