# SPDX-License-Identifier: MIT
# find_package(markpool) gives the targets markpool::mark, ::mark_static,
# ::malloc, ::profile, ::alloca and ::rt, and the function markpool_add_test().
# Paths are relative, so a prefix may move.

if(TARGET markpool::mark)
  return()
endif()

get_filename_component(_mark_lib "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_mark_lib "${_mark_lib}/../.." ABSOLUTE)
get_filename_component(_mark_include "${_mark_lib}/@INCLUDEDIR_FROM_LIBDIR@" ABSOLUTE)

function(_mark_import target kind file)
  add_library(markpool::${target} ${kind} IMPORTED)
  set_target_properties(markpool::${target} PROPERTIES
    IMPORTED_LOCATION "${_mark_lib}/${file}"
    INTERFACE_INCLUDE_DIRECTORIES "${_mark_include}"
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C>:-fexceptions>"
    INTERFACE_LINK_LIBRARIES "${ARGN}"
    INTERFACE_LINK_OPTIONS "-pthread;LINKER:-z,now")
endfunction()

_mark_import(mark SHARED libmark.so.@SOVERSION@)
_mark_import(mark_static STATIC libmark.a)
_mark_import(malloc SHARED libmark-malloc.so.@SOVERSION@ markpool::mark)
_mark_import(profile SHARED libmark-profile.so.@SOVERSION@ markpool::mark)

set_property(TARGET markpool::mark PROPERTY INTERFACE_COMPILE_DEFINITIONS MARK_STATIC_TLS)

# Keep the library even if only other libraries call malloc.
set_property(TARGET markpool::malloc APPEND PROPERTY
  INTERFACE_LINK_OPTIONS "LINKER:--no-as-needed")

add_library(markpool::alloca INTERFACE IMPORTED)
set_target_properties(markpool::alloca PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_mark_include}/mark/compat"
  INTERFACE_COMPILE_OPTIONS -finstrument-functions
  INTERFACE_LINK_LIBRARIES markpool::mark)

# <mark/rt.h> and <mark/gtest.hpp>, which need no library.
add_library(markpool::rt INTERFACE IMPORTED)
set_target_properties(markpool::rt PROPERTIES
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C>:-fexceptions>"
  INTERFACE_INCLUDE_DIRECTORIES "${_mark_include}")

find_program(MARKPOOL_MARKCTL markctl
  HINTS "${_mark_lib}/../bin" "${_mark_lib}/../../bin")
include("${CMAKE_CURRENT_LIST_DIR}/markpool-test.cmake")

unset(_mark_lib)
unset(_mark_include)
