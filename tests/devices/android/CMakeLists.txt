# No Android toolchain is packaged, so device/ is built for a stand-in: Android's branches on glibc.
set(include ${PROJECT_SOURCE_DIR}/include)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(device ${CMAKE_CURRENT_BINARY_DIR}/device)
file(MAKE_DIRECTORY ${device})
set(as_ndk clang++ -std=c++17 -D__ANDROID__ -femulated-tls -fPIC -nostdinc++ -isystem ${OLD_LIBCXX}/include/c++/v1
    -isystem ${here}/device -I${include} ${TICKLINE_WARNINGS} -Werror -DTICKLINE_SEPARATE_RUNTIME)

function(compile object source)
  add_custom_command(OUTPUT ${device}/${object}
    COMMAND ${as_ndk} ${ARGN} -MD -MF ${device}/${object}.d -c ${here}/device/${source} -o ${device}/${object}
    DEPENDS device/${source} DEPFILE ${device}/${object}.d VERBATIM)
endfunction()
compile(runtime.o runtime.cpp)
compile(system.o system.cpp)
compile(library.o library.cpp -O1)
compile(calls.o calls.cpp -finstrument-functions)
compile(program.o program.cpp)
compile(untraced_program.o program.cpp -DTICKLINE_DISABLE)

function(link output)
  set(inputs ${ARGN})
  list(FILTER inputs INCLUDE REGEX "^[a-z_]+\\.(o|so)$")
  list(TRANSFORM inputs PREPEND ${device}/)
  add_custom_command(OUTPUT ${device}/${output} COMMAND clang++ ${ARGN} -o ${output}
                     DEPENDS ${inputs} WORKING_DIRECTORY ${device} VERBATIM)
  add_custom_target(android_${output} ALL DEPENDS ${device}/${output})
endfunction()
# With -Bsymbolic a library keeps its own function hooks: Bionic has none that would come first.
set(traced runtime.o system.o
    -Wl,-Bsymbolic,--wrap=mmap,--wrap=munmap,--wrap=mprotect,--wrap=madvise,--wrap=linkat,--wrap=__emutls_get_address
    -Wl,--wrap=posix_fallocate,--wrap=getpagesize)
set(bionic_exit -Wl,-T,${here}/device/no_fini_array.ld)
add_custom_target(android_objects DEPENDS ${device}/runtime.o ${device}/system.o ${device}/library.o ${device}/calls.o)
link(libtraced.so -shared library.o calls.o ${traced} ${bionic_exit})
link(libstripped.so -shared -s library.o calls.o ${traced} ${bionic_exit})
link(libunloadable.so -shared library.o calls.o ${traced})
link(program program.o ${traced} ${bionic_exit})
link(app_process64 untraced_program.o)
foreach(output libtraced.so libstripped.so libunloadable.so program)
  add_dependencies(android_${output} android_objects)  # Or each would have a rule for them.
endforeach()

tickline_add_test(android_test android_test.cpp decisions_test.cpp)
tickline_unite(android_test)
tickline_pass_path(android_test COMMAND tickline_command)
target_compile_options(android_test PRIVATE -O0)
target_compile_definitions(android_test PRIVATE DEVICE="${device}"
                           LIBLOG_FOLDER="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/android")

file(GLOB headers RELATIVE ${include} ${include}/tickline/*.hpp)
list(FILTER headers EXCLUDE REGEX lwp_handler)
list(TRANSFORM headers PREPEND "--include=")
add_test(NAME public_headers_with_old_libcxx_and_vulkan
         COMMAND ${as_ndk} -UTICKLINE_SEPARATE_RUNTIME -fsyntax-only --include=vulkan_1_1.h ${headers}
                 -x c++ /dev/null)
add_test(NAME dsp_with_clang_10 COMMAND ${here}/check_dsp.sh ${CLANG_10} ${TICKLINE_WARNINGS})
