set(include ${PROJECT_SOURCE_DIR}/include)
set(strict ${TICKLINE_WARNINGS} -Werror -I${include})

# Built here too, so that the linters know its flags.
add_library(every_macro OBJECT every_macro.cpp)
target_link_libraries(every_macro PRIVATE tickline_headers)

# compile_every_macro(COMPILER FLAG...)
function(compile_every_macro compiler)
  string(JOIN "" name ${compiler} ${ARGN})
  add_test(NAME ${name} COMMAND ${compiler} ${strict} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/every_macro.cpp)
endfunction()

foreach(compiler g++ clang++)
  foreach(standard 17 20)
    foreach(exceptions -fexceptions -fno-exceptions)
      foreach(rtti -frtti -fno-rtti)
        compile_every_macro(${compiler} -std=c++${standard} ${exceptions} ${rtti} -fsyntax-only)
      endforeach()
    endforeach()
  endforeach()
  compile_every_macro(${compiler} -std=c++17 -DTICKLINE_DISABLE -fsyntax-only)
  compile_every_macro(${compiler} -std=c++17 -DTICKLINE_SEPARATE_RUNTIME -fsyntax-only)
  # Some warnings come from the optimiser, and a shared library has code of its own.
  compile_every_macro(${compiler} -std=c++17 -O2 -D_FORTIFY_SOURCE=2 -fPIC -c -o ${compiler}-O2.o)
  compile_every_macro(${compiler} -std=c++20 -O3 -c -o ${compiler}-O3.o)
  add_test(NAME ${compiler}_names_the_release_in_every_symbol WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND sh -c "${compiler} -std=c++17 -I${include} -S -o - every_macro.cpp | grep -oE '8tickline[0-9]+...' | sort -u")
  set_tests_properties(${compiler}_names_the_release_in_every_symbol PROPERTIES PASS_REGULAR_EXPRESSION "^8tickline[0-9]+rel\n$")
endforeach()

foreach(compiler gcc clang)
  foreach(language "c;-std=c11" "c;-std=c11;-DTICKLINE_DISABLE" "c++;-std=c++11" "c++;-std=c++20;-DTICKLINE_DISABLE")
    string(JOIN "" name ${compiler} -x ${language})
    add_test(NAME ${name} COMMAND ${compiler} ${strict} -O2 -c -o ${name}.o -x ${language} ${PROJECT_SOURCE_DIR}/tests/library/c/macros.c)
  endforeach()
endforeach()

add_test(NAME as_if_msvc COMMAND g++ -std=c++17 -I${include} -fsyntax-only -include as_if_msvc.h every_macro.cpp
                                 ${include}/tickline/runtime.cpp
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# The suites `platforms` and `hexagon` compile the headers that need another target.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include} ${include}/tickline/*.hpp)
list(FILTER headers EXCLUDE REGEX "windows|mingw|apple|msvc|aarch64|/dsp/|clock/hexagon|lwp_handler")
foreach(header IN LISTS headers)
  add_test(NAME ${header} COMMAND g++ -std=c++17 ${strict} -fsyntax-only -include ${header} -x c++ /dev/null)
endforeach()

# All that a host program can include, at once.
list(FILTER headers INCLUDE REGEX "^tickline/[^/]+$")
list(TRANSFORM headers PREPEND "--include=")
foreach(compiler g++ clang++)
  add_test(NAME ${compiler}_public_headers
           COMMAND ${compiler} -std=c++20 -fno-exceptions -fno-rtti ${strict} -fsyntax-only ${headers} -x c++ /dev/null)
endforeach()

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.sh ${include})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/breach/tickline/core/ring.hpp "#include <tickline/host/api.hpp>\n")
add_test(NAME a_breach_of_the_layers_is_refused
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.sh ${CMAKE_CURRENT_BINARY_DIR}/breach)
set_tests_properties(a_breach_of_the_layers_is_refused PROPERTIES PASS_REGULAR_EXPRESSION "core/ring.hpp:1")
