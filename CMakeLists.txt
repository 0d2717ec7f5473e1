# SPDX-License-Identifier: MIT
# libmark from source, for a project that uses FetchContent or add_subdirectory().
# It gives the targets that find_package(markpool) does. The Makefile builds
# markctl and the module, and installs.

cmake_minimum_required(VERSION 3.13)
project(markpool LANGUAGES C ASM)

file(STRINGS Makefile soversion REGEX "^SOVERSION := ")
string(REPLACE "SOVERSION := " "" soversion "${soversion}")
file(STRINGS lib/layers layers)
set(root "${CMAKE_CURRENT_SOURCE_DIR}")

# Adds a library of all the sources in the directories of lib/ that follow "kind".
function(_mark_library name kind)
  set(target markpool_${name})
  add_library(${target} ${kind} EXCLUDE_FROM_ALL)
  add_library(markpool::${name} ALIAS ${target})
  foreach(directory ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS "lib/${directory}/*.[cS]")
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET default
    POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  target_include_directories(${target} PUBLIC lib/include PRIVATE lib uapi .)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target}
    PRIVATE -pthread -fno-semantic-interposition -fno-plt -ffunction-sections
      -fdata-sections -fno-exceptions -fasynchronous-unwind-tables
      "$<$<CONFIG:>:-O2>" -Wno-pedantic -Wno-unused-parameter
    INTERFACE "$<$<COMPILE_LANGUAGE:C>:-fexceptions>")
  target_link_options(${target} PUBLIC -pthread LINKER:-z,now)
endfunction()

function(_mark_shared name file script)
  _mark_library(${name} SHARED ${ARGN})
  set_target_properties(markpool_${name} PROPERTIES
    OUTPUT_NAME ${file} SOVERSION ${soversion})
  target_compile_definitions(markpool_${name} PUBLIC MARK_STATIC_TLS)
  target_link_options(markpool_${name} PRIVATE
    "LINKER:--version-script=${root}/lib/${script},-z,nodelete,-Bsymbolic-functions")
endfunction()

# A heap marks its own records as off limits for AddressSanitizer, so its code
# must not be instrumented.
file(GLOB_RECURSE heap_sources lib/heap/*.c)
set_source_files_properties(${heap_sources} PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=address)

_mark_library(mark_static STATIC ${layers})
set_target_properties(markpool_mark_static PROPERTIES OUTPUT_NAME mark)
add_custom_command(TARGET markpool_mark_static POST_BUILD VERBATIM
  COMMAND "${root}/lib/gather-code" "${CMAKE_OBJCOPY}"
    "$<TARGET_FILE:markpool_mark_static>")

_mark_shared(mark mark libmark.map ${layers})
_mark_shared(malloc mark-malloc malloc/libmark-malloc.map malloc)
_mark_shared(profile mark-profile profile/profile.map profile)
target_compile_options(markpool_malloc PRIVATE -fno-builtin-malloc -fno-builtin-free)
foreach(target markpool_malloc markpool_profile)
  target_link_libraries(${target} PUBLIC markpool_mark)
  # Keep the library even if the program calls nothing in it.
  target_link_options(${target} INTERFACE LINKER:--no-as-needed)
endforeach()

add_library(markpool_alloca INTERFACE)
add_library(markpool::alloca ALIAS markpool_alloca)
target_include_directories(markpool_alloca SYSTEM INTERFACE lib/include/mark/compat)
target_compile_options(markpool_alloca INTERFACE -finstrument-functions)
target_link_libraries(markpool_alloca INTERFACE markpool_mark)

add_library(markpool_rt INTERFACE)
add_library(markpool::rt ALIAS markpool_rt)
target_include_directories(markpool_rt INTERFACE lib/include)
target_compile_options(markpool_rt INTERFACE "$<$<COMPILE_LANGUAGE:C>:-fexceptions>")

find_program(MARKPOOL_MARKCTL markctl)
include(tools/packaging/cmake/markpool-test.cmake)
