# VK_LAYER_TICKLINE_trace. See docs/vulkan-layer.md.
find_path(Vulkan_INCLUDE_DIR vulkan/vk_layer.h HINTS $ENV{VULKAN_SDK}/include)
if(NOT Vulkan_INCLUDE_DIR OR NOT CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  message(STATUS "Tickline's Vulkan layer is left out: it needs Vulkan-Headers, and Linux or Android")
  return()
endif()

add_library(tickline_layer_objects OBJECT layer.cpp)
target_include_directories(tickline_layer_objects SYSTEM PUBLIC ${Vulkan_INCLUDE_DIR})
target_link_libraries(tickline_layer_objects PUBLIC tickline_headers)
target_compile_definitions(tickline_layer_objects PRIVATE VK_NO_PROTOTYPES TICKLINE_DETAIL_IS_TOOL)
set_target_properties(tickline_layer_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                        VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O")
  target_compile_options(tickline_layer_objects PRIVATE -O2)
endif()

# tickline_link_layer(NAME EXPORTS): the library, with the exports that a file of this folder lists.
# It brings its own C++ library, since a program may come with an older one. It is never unloaded, so that a program
# that makes one instance after another writes its trace once. Android 15 may have pages of 16 KiB.
function(tickline_link_layer name exports)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${exports})
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE tickline_layer_objects)
  target_link_options(${name} PRIVATE -static-libstdc++ $<$<NOT:$<BOOL:${ANDROID}>>:-static-libgcc>
                      LINKER:--version-script=${script},--gc-sections,-z,nodelete,-z,max-page-size=16384)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME VkLayer_tickline LINK_DEPENDS ${script})
endfunction()

if(ANDROID)
  tickline_link_layer(tickline_layer android_exports.map)
else()
  tickline_link_layer(tickline_layer exports.map)
endif()

# The library's path is relative to the manifest, so that a tree can be moved.
set(library ./libVkLayer_tickline.so)
configure_file(manifest.json.in VkLayer_tickline.json @ONLY)
set(library ../../../libVkLayer_tickline.so)
configure_file(manifest.json.in share/vulkan/explicit_layer.d/VkLayer_tickline.json @ONLY)

# `tickline run` looks here, and so does the loader under /usr and /usr/local.
set(manifest_folder share/vulkan/explicit_layer.d)
file(RELATIVE_PATH library ${CMAKE_INSTALL_PREFIX}/${manifest_folder}
     ${CMAKE_INSTALL_FULL_LIBDIR}/libVkLayer_tickline.so)
configure_file(manifest.json.in installed/VkLayer_tickline.json @ONLY)
install(TARGETS tickline_layer LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed/VkLayer_tickline.json DESTINATION ${manifest_folder})
