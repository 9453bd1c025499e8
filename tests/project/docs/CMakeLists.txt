# One test a page, which compiles each of its code blocks and follows its links.
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/README.md
     ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/internals/*.md
     ${PROJECT_SOURCE_DIR}/examples/tools/*/README.md)
foreach(page IN LISTS pages)
  add_test(NAME ${page} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_page.sh ${page} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_test(NAME a_broken_page_is_refused COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_page.sh tests/project/docs/broken.md
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(a_broken_page_is_refused PROPERTIES
                     PASS_REGULAR_EXPRESSION "broken.md:6:.*undeclared.*broken.md:10:.*unknown.*no such file: missing.md.*no such heading: #gone")

add_test(NAME tutorial COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_tutorial.sh $<TARGET_FILE:tickline_command>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(tutorial PROPERTIES RUN_SERIAL ON)
