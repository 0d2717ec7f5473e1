#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# AddressSanitizer and Valgrind see a heap's blocks.
#
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

memcheck() {
	valgrind -q --error-exitcode=9 --leak-check=full \
		"$build/selftests/heap/programs/faulty" "$@"
}

test_asan_finds_each_fault_and_no_other() {
	for kind in slim fat; do
		run 0 "$build/selftests/heap/faulty-asan" "$kind" none
		for fault in overrun underrun stale; do
			run 1 "$build/selftests/heap/faulty-asan" "$kind" "$fault"
			assert_match "$stderr" 'use-after-poison.*in peek'
		done
	done
}

test_valgrind_finds_each_fault_and_no_other() {
	for kind in slim fat; do
		run 0 memcheck "$kind" none
		run 9 memcheck "$kind" overrun
		assert_match "$stderr" 'Invalid read of size 1'
		run 9 memcheck "$kind" stale
		assert_match "$stderr" "Invalid read of size 1.*free'd"
	done
	run 9 memcheck fat uninitialised
	assert_match "$stderr" 'depends on uninitialised'
	run 9 memcheck fat leak
	assert_match "$stderr" 'definitely lost.*lose_blocks'
}

tap_main "$@"
