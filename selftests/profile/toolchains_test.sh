#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Stacks are whole at every instruction, whatever compiled and linked the code.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# step COMPILER FLAG...: builds ./stepper, and sets $stdout to "BAD of ALL".
step() {
	"$@" -O2 -D_GNU_SOURCE -I"$top"/{lib,lib/include,uapi} -Wl,-z,lazy \
		"$top/selftests/profile/subjects/stepper.c" "$build/libmark.a" -o stepper
	run 0 ./stepper
}

assert_whole() {
	step "$@"
	assert_match "$*: $stdout" ': 0 of [0-9]{3,}$'
}

test_stack_probe_loops() {
	assert_whole gcc -fstack-clash-protection
	assert_whole clang -fstack-clash-protection
}

test_the_plt_of_each_linker() {
	for linker in bfd gold lld mold; do
		assert_whole gcc -fuse-ld="$linker"
	done
	assert_whole gcc -Wl,--no-ld-generated-unwind-info
	assert_whole gcc -Wl,--no-ld-generated-unwind-info,-z,ibtplt
	assert_whole gcc -fuse-ld=lld -Wl,-z,force-ibt
	assert_whole gcc -fuse-ld=lld -fno-omit-frame-pointer
}

test_debug_frame_serves_in_place_of_eh_frame() {
	set -- -g -fno-asynchronous-unwind-tables
	assert_whole clang "$@"
	assert_whole clang "$@" -gdwarf64
	assert_whole gcc "$@" -no-pie
	assert_whole gcc "$@" -ffunction-sections -fuse-ld=gold -Wl,--gc-sections
	objcopy --remove-section .debug_frame stepper
	run 0 ./stepper
	refute_match "$stdout" '^0 of'
}

test_program_that_is_given_to_the_loader_is_read_from_its_own_file() {
	step gcc -g -fno-asynchronous-unwind-tables
	run 0 /lib64/ld-linux-x86-64.so.2 ./stepper
	assert_match "$stdout" '^0 of [0-9]{3,}$'
}

tap_main "$@"
