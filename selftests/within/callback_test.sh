#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# --within checks the calls of a plug-in's callback, and nothing around them.
# Runs on: host 6.12

# shellcheck source=selftests/within/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

gain=$here/gain.so
reverb=$here/reverb.so

test_a_sound_callback_passes_beside_one_that_is_not() {
	check 0 --within gain:run rack 3 "$gain" nothing "$reverb" names
	assert_match "$stderr" 'CLEAN.*checked 9 calls \(median'
}

test_a_tail_call_is_inside_and_has_the_function_in_its_stack() {
	check 3 --within run --forbid alloc rack 1 "$gain" tail
	assert_equal "$(sites alloc checked '"\(.action) \(.count) \(.stack[0:2] |
		map(.function))"')" 'free 3 ["run","play"]'
}

test_a_wait_and_a_system_call_need_no_wrapper() {
	check 3 --within run --forbid syscall rack 2 "$gain" nap
	assert_equal "$(sites syscall checked '"\(.call) \(.count) \(.place.function)"')" \
		'nanosleep 3 run, nanosleep 3 run'
	check 3 --within run rack 2 "$gain" nap
	assert_equal "$(query '[.processes[].sites[] | select(.call == "nanosleep" and
		.event == "block") | .longest_ns > 1e7 and .total_ns >= .longest_ns]')" \
		'[true,true]'
}

test_a_fault_after_the_first_call() {
	check 3 --within run rack 1 "$gain" touch
	assert_match "$stderr" 'LATE: 2 page faults in scopes'
	[[ ! -e /dev/markpool ]] || assert_equal "$(places fault checked)" run
}

tap_main "$@"
