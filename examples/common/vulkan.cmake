include_guard(GLOBAL)

# example_use_vulkan(TARGET [SHADER...]): gives TARGET the loader and the headers of this folder. Each GLSL shader
# NAME.EXT becomes the header NAME_spirv.h, which holds the array NAME_spirv.
function(example_use_vulkan target)
  find_package(Vulkan REQUIRED)
  find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}_shaders)
  file(MAKE_DIRECTORY ${generated})
  target_link_libraries(${target} PRIVATE Vulkan::Vulkan)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  foreach(shader IN LISTS ARGN)
    get_filename_component(source ${shader} ABSOLUTE)
    get_filename_component(name ${shader} NAME_WE)
    add_custom_command(
      OUTPUT ${generated}/${name}_spirv.h
      COMMAND ${GLSLANG_VALIDATOR} --quiet -V --vn ${name}_spirv -o ${generated}/${name}_spirv.h ${source}
      DEPENDS ${source}
      VERBATIM)
    target_sources(${target} PRIVATE ${generated}/${name}_spirv.h)
  endforeach()
endfunction()
