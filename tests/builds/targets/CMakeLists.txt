# Compiles for systems that can't be run here. Zig brings Clang 22 with each system's headers.
set(include -I${PROJECT_SOURCE_DIR}/include)
set(every_macro ${CMAKE_CURRENT_SOURCE_DIR}/../warnings/every_macro.cpp)
set(zig ${CMAKE_COMMAND} -E env ZIG_GLOBAL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
        ZIG_LOCAL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache ${ZIG} c++ -std=c++17 -O0 -g0 -fno-sanitize=all
        -Wno-nullability-completeness ${include})

# Vulkan's headers alone, without the rest of the host's.
find_path(Vulkan_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/headers)
foreach(folder vulkan vk_video)
  file(CREATE_LINK ${Vulkan_INCLUDE_DIR}/${folder} ${CMAKE_CURRENT_BINARY_DIR}/headers/${folder} SYMBOLIC)
endforeach()
set(disabled -DTICKLINE_DISABLE -isystem headers -c -include ${every_macro} ${CMAKE_CURRENT_SOURCE_DIR}/disabled.cpp)

foreach(target aarch64-macos x86_64-linux-musl arm-linux-musleabihf x86_64-linux-gnu.2.28)
  add_test(NAME ${target} COMMAND ${zig} -target ${target} -Wall -Wextra -Werror -c -o ${target}.o -include ${every_macro}
                                  -include tickline/metrics.hpp ${PROJECT_SOURCE_DIR}/include/tickline/runtime.cpp)
endforeach()

foreach(target wasm32-wasi x86_64-netbsd s390x-linux-gnu x86-windows-gnu)
  add_test(NAME disabled_${target} COMMAND ${zig} -target ${target} -o disabled_${target}.o ${disabled})
endforeach()
add_test(NAME disabled_cortex_m COMMAND arm-none-eabi-g++ -mcpu=cortex-m55 -std=c++17 -Wall -Wextra -Werror ${include}
                                        -o disabled_cortex_m.o ${disabled})

add_test(NAME an_unknown_system_is_refused COMMAND arm-none-eabi-g++ -std=c++17 ${include} -E -o /dev/null ${every_macro})
set_tests_properties(an_unknown_system_is_refused PROPERTIES PASS_REGULAR_EXPRESSION "define TICKLINE_DISABLE")

# Built here too, so that the linters know its flags.
add_library(disabled_on_the_host OBJECT disabled.cpp)
target_link_libraries(disabled_on_the_host PRIVATE tickline_headers)
target_compile_definitions(disabled_on_the_host PRIVATE TICKLINE_DISABLE)
