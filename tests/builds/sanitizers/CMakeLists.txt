# A sanitizer that was not really switched on would pass everything, so each must catch a planted fault.
add_executable(planted_faults planted_faults.cpp)
target_link_libraries(planted_faults PRIVATE Threads::Threads)

function(expect_report fault report)
  add_test(NAME catches_${fault} COMMAND planted_faults ${fault})
  set_tests_properties(catches_${fault} PROPERTIES PASS_REGULAR_EXPRESSION ${report} FAIL_REGULAR_EXPRESSION survived)
endfunction()

if(TICKLINE_VARIANT STREQUAL "thread")
  expect_report(race "ThreadSanitizer: data race")
else()
  expect_report(overrun "AddressSanitizer: heap-buffer-overflow")
  expect_report(overflow "signed integer overflow")
endif()
