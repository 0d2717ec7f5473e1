#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What <mark/rt.h> marks is checked, with the module and without it.
# Runs on: host 6.12

# shellcheck source=selftests/scope/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_a_sound_scope_passes_with_no_option_and_its_calls_are_counted() {
	check 0 marked sound
	assert_match "$stderr" 'CLEAN: no allocation, page fault, wait, lock or system call in scopes
markctl: checked 8 calls \(median .*s, longest .*s\) on [0-9]+ "marked"'
	assert_equal "$(query '0 < .median_call_ns and .median_call_ns <= .longest_call_ns')" true
}

test_an_inner_scope_does_not_end_the_outer() {
	check 3 marked nested
	assert_equal "$(sites alloc checked)" 'alloc nested 1 1'
	assert_match "$stderr" 'LATE: 1 allocation in scopes.*checked 1 call '
}

test_an_exception_ends_both_kinds_of_scope() {
	check 3 --forbid alloc marked throw
	assert_equal "$(sites alloc checked)" 'alloc nested 1 1'
	(($(total alloc allowed)))
}

test_a_jump_ends_the_blocks_that_it_leaves_and_no_others() {
	check 3 --forbid alloc leaps longjmp
	assert_equal "$(sites alloc checked .bytes\|tostring)" 10
	check 3 --forbid alloc leaps raise-scopes
	assert_equal "$(sites alloc checked .bytes\|tostring)" '10, 11'
	check 3 --forbid alloc leaps raise
	assert_equal "$(sites alloc checked .bytes\|tostring)" '10, 11'
}

test_a_jump_out_of_a_handler_that_interrupted_the_checker() {
	check 3 --forbid alloc leaps handler
	assert_equal "$(sites alloc checked .bytes\|tostring)" 10
}

test_an_inline_system_call_is_found_or_said_to_be_unchecked() {
	if [[ -e /dev/markpool ]]; then
		check 3 marked inline
	else
		check 0 marked inline
		assert_match "$stderr" "Not checked:.*do not go through libc's"
		check 3 --forbid all marked inline
	fi
	assert_equal "$(calls syscall)" 'inline_call getppid 1'
	refute_match "$stderr" "do not go through libc's"
}

test_a_child_has_its_scopes_checked() {
	check 3 marked fork
	assert_equal "$(sites alloc checked)" 'alloc nested 1 1'
}

test_a_seal_says_when_scopes_are_checked() {
	check 125 --seal 100s marked nested
	check 3 --seal main --forbid alloc marked nested
	assert_match "$stderr" 'in scopes and after the seal'
}

test_only_a_first_call_may_fault_and_only_a_little() {
	check 0 marked touch 10 0
	(($(total fault first-call) >= 10))
	check 3 marked touch 20
	assert_equal "$(total fault first-call)" 16
	check 3 marked touch 1 1 1
	assert_equal "$(calls fault)" 'touch null 2'
	check 3 --forbid fault marked touch 1
	check 0 --forbid alloc marked touch 1 1
	check 0 marked allowed 1 30
}

test_the_faults_of_recording_are_not_the_scopes() {
	echo 'alloc: accept_one' >allow
	check 0 --allow allow marked accepted
	assert_equal "$(sites alloc allowed)" 'alloc accept_one 1 1'
}

test_waits_have_their_total_and_the_longest_comes_first() {
	check 3 marked naps
	assert_equal "$(query '[.processes[].sites[] | select(.event == "block") | .count] | sort')" '[1,3]'
	assert_equal "$(query '[.processes[].sites[] | select(.event == "block")] |
		.[0].longest_ns >= .[1].longest_ns and all(.total_ns >= .longest_ns) and
		any(.count == 1 and .longest_ns > 45e6)')" true
	assert_match "$stderr" 'in naps: 3 waits \(usleep\), .*s in all, longest '
}

test_a_call_is_one_finding_and_behaves_as_it_does_alone() {
	check 3 marked output
	assert_equal "$stdout" '1 2 3 4 5 6 7 8.5 9.5'
	assert_match "$(calls lock)" '^output (__)?(fflush|printf).* 1, output .* 1$'
	assert_equal "$(calls syscall)" 'output write 1'
	run 0 markctl show run --event syscall
	assert_match "$stdout" 'in output: 1 system call \(write\)'
}

test_a_thread_can_be_cancelled_in_a_wait() {
	check 3 marked cancel
	assert_equal "$(query .exit_code)" 0
	assert_match "$(calls block)" 'sleeper pause 1'
}

test_an_allow_file_can_name_the_function_that_is_called() {
	printf '%s\n' 'syscall: write' 'lock: output' 'fault: output' >allow
	check 0 --allow allow marked output
}

test_an_allow_scope_lifts_a_programs_own_seal() {
	run 0 sealed after
	check 0 --forbid alloc sealed
	check 3 --forbid alloc sealed after
	assert_equal "$(sites alloc checked)" 'refused main 1 20'
}

tap_main "$@"
