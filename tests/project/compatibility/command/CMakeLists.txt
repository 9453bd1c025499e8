# The command, and the files that it must keep opening.
foreach(script use_flags open_stored_files)
  add_test(NAME ${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh $<TARGET_FILE:tickline_command>
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
endforeach()

# These need a driver or an installation, so tests/tools/layer and tests/tools/command use them.
add_test(NAME tools_option COMMAND grep -q "^TICKLINE_BUILD_TOOLS:BOOL=" ${CMAKE_BINARY_DIR}/CMakeCache.txt)
foreach(name VK_LAYER_TICKLINE_trace TICKLINE_VULKAN_NAMES barrier sampled)
  add_test(NAME layer_keeps_${name} COMMAND grep -rqF "\"${name}\"" ${PROJECT_SOURCE_DIR}/examples/tools/vulkan_layer)
endforeach()
