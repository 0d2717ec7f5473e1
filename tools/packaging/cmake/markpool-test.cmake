# SPDX-License-Identifier: MIT
# markpool_add_test(NAME name [OPTIONS option...] COMMAND command [argument...])
#
# As add_test(), but under "markctl run" with those options. The command may be
# the name of a target. A run in which nothing was checked fails.
function(markpool_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" NAME "OPTIONS;COMMAND")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: markpool_add_test(NAME name [OPTIONS option...] COMMAND command...)")
  endif()
  if(NOT MARKPOOL_MARKCTL)
    message(FATAL_ERROR "markctl was not found: install it, or set MARKPOOL_MARKCTL")
  endif()
  list(GET arg_COMMAND 0 program)
  list(REMOVE_AT arg_COMMAND 0)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  add_test(NAME "${arg_NAME}"
    COMMAND "${MARKPOOL_MARKCTL}" run ${arg_OPTIONS} -- "${program}" ${arg_COMMAND})
  set_tests_properties("${arg_NAME}" PROPERTIES
    FAIL_REGULAR_EXPRESSION "markctl: NOT SEALED")
endfunction()
