# SPDX-License-Identifier: MIT
cmake_minimum_required(VERSION 3.20)
project(robot C)
find_package(markpool REQUIRED)
enable_testing()

add_executable(controller control_loop.c)

# The baseline starts as an empty file, and is kept in the repository.
set(baseline "${CMAKE_CURRENT_SOURCE_DIR}/controller.allow")
set(saved "${CMAKE_CURRENT_BINARY_DIR}/controller.run")
markpool_add_test(NAME controller
  OPTIONS --seal 200ms --for 2s --allow "${baseline}" -o "${saved}"
  COMMAND controller)

# After a test run, this target accepts all that it found.
add_custom_target(baseline
  COMMAND "${MARKPOOL_MARKCTL}" show "${saved}" --format allow > new.allow
  COMMAND "${CMAKE_COMMAND}" -E copy new.allow "${baseline}")
