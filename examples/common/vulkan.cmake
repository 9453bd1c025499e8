include_guard(GLOBAL)

# example_use_vulkan(TARGET [SHADER...]): gives TARGET the loader and the headers of this folder. Each shader NAME.EXT,
# in GLSL or in SPIR-V assembly (.spvasm), becomes the header NAME_spirv.h, which holds the array NAME_spirv.
function(example_use_vulkan target)
  find_package(Vulkan REQUIRED)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}_shaders)
  file(MAKE_DIRECTORY ${generated})
  target_link_libraries(${target} PRIVATE Vulkan::Vulkan)
  # The library comes first, because examples/ has a folder named tickline too.
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../include
                                               ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  foreach(shader IN LISTS ARGN)
    get_filename_component(source ${shader} ABSOLUTE)
    get_filename_component(name ${shader} NAME_WE)
    set(header ${generated}/${name}_spirv.h)
    if(shader MATCHES "\\.spvasm$")
      example_assemble(${source} ${name}_spirv ${header})
    else()
      find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)
      add_custom_command(
        OUTPUT ${header}
        COMMAND ${GLSLANG_VALIDATOR} --quiet -V --vn ${name}_spirv -o ${header} ${source}
        DEPENDS ${source}
        VERBATIM)
    endif()
    target_sources(${target} PRIVATE ${header})
  endforeach()
endfunction()

function(example_assemble source array header)
  find_program(SPIRV_AS spirv-as REQUIRED)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  execute_process(COMMAND ${SPIRV_AS} --target-env vulkan1.3 -o ${header}.spv ${source} COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${header}.spv bytes HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," words ${bytes})
  file(CONFIGURE OUTPUT ${header} CONTENT "#pragma once\nconst uint32_t ${array}[] = {${words}};\n")
endfunction()
