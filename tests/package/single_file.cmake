# cmake -DINCLUDE=DIR -DLICENSE=FILE -DOUTPUT=DIR -P single_file.cmake
# Writes OUTPUT/tickline/NAME.hpp for each header directly under INCLUDE/tickline, with its own includes pasted in.
cmake_minimum_required(VERSION 3.21)

# Appends a header to `text` unless it is in `pasted`, the headers that are certain to have been seen by now.
# Each goes inside a guard, so two single-file headers that share it can be included together.
function(paste header)
  if(header IN_LIST pasted)
    return()
  endif()
  list(APPEND pasted ${header})
  string(MAKE_C_IDENTIFIER ${header} guard)
  string(TOUPPER ${guard} guard)
  string(APPEND text "\n#ifndef ${guard}\n#define ${guard}")

  # Source text is never handled as a list, because it is full of semicolons.
  file(READ ${INCLUDE}/${header} rest)
  string(REGEX REPLACE "\n#pragma once[^\n]*" "" rest "\n${rest}")
  set(pasted_counts "")
  while(rest MATCHES "\n *# *(if|el|endif|include <(tickline/[^>]+)>)[^\n]*")
    set(line "${CMAKE_MATCH_0}")
    set(directive "${CMAKE_MATCH_1}")
    set(included "${CMAKE_MATCH_2}")
    string(FIND "${rest}" "${line}" line_begin)
    string(LENGTH "${line}" line_length)
    math(EXPR line_end "${line_begin} + ${line_length}")
    string(SUBSTRING "${rest}" 0 ${line_begin} before)
    string(SUBSTRING "${rest}" ${line_end} -1 rest)
    string(APPEND text "${before}")
    if(included)
      paste(${included})
      continue()
    endif()

    # What was pasted in one branch of a conditional can't be relied on outside that branch.
    string(APPEND text "${line}")
    if(NOT directive STREQUAL "if")
      list(POP_BACK pasted_counts count)
      list(SUBLIST pasted 0 ${count} pasted)
    endif()
    if(NOT directive STREQUAL "endif")
      list(LENGTH pasted count)
      list(APPEND pasted_counts ${count})
    endif()
  endwhile()

  set(text "${text}${rest}#endif  // ${guard}" PARENT_SCOPE)
  set(pasted "${pasted}" PARENT_SCOPE)
endfunction()

file(READ ${LICENSE} license)
file(GLOB headers RELATIVE ${INCLUDE} ${INCLUDE}/tickline/*.hpp)
foreach(header IN LISTS headers)
  set(text "/* <${header}> as one file. It is generated: change its sources instead.\n\n${license}*/")
  set(pasted "")
  paste(${header})
  file(WRITE ${OUTPUT}/${header} "${text}\n")
endforeach()
