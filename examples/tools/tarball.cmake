# The target `package` makes a tarball of an installation with the command and the layer. See docs/install.md.
# CPack runs this file again as a script, to copy in the libraries that the command links.
if(CPACK_TEMPORARY_INSTALL_DIRECTORY)
  file(GLOB_RECURSE command ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/tickline)
  cmake_path(GET command PARENT_PATH folder)
  # Every glibc system has these, and they must match its drivers.
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${command} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+))\\.so")
  file(COPY ${libraries} DESTINATION ${folder}/../lib/tickline FOLLOW_SYMLINK_CHAIN)
  return()
endif()

# Unlike a RUNPATH, an RPATH also finds the libraries' own libraries.
set_property(TARGET tickline_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib/tickline)
target_link_options(tickline_command PRIVATE LINKER:--disable-new-dtags)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME tickline-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_FILE})
set(CPACK_STRIP_FILES ON)
include(CPack)
