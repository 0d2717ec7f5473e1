#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Which waits and system calls of a real-time thread are findings.
# Runs on: host 6.12

# shellcheck source=selftests/within/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# cycle STATUS KINDS WAY
cycle() {
	check "$1" --seal main --thread loop --forbid "$2" cycler "$3"
}

test_the_waits_of_a_loop_and_those_before_and_after_it() {
	cycle 0 block both
	assert_equal "$(places block cycle)" 'own_wait second_wait'
	assert_equal "$(places block warm-up)" first_wait
	assert_equal "$(places block shutdown)" last_wait
}

test_one_loop_after_another_and_no_loop() {
	cycle 0 block phases
	assert_equal "$(places block cycle)" 'own_wait second_wait'
	cycle 0 block idle
	assert_equal "$(places block cycle)" 'first_wait last_wait'
}

test_a_loop_that_hangs_until_the_end() {
	cycle 3 block abandon
	assert_equal "$(places block checked)" hang
	cycle 137 block kill
	assert_equal "$(places block checked)" hang
	start --seal main --thread loop --forbid block cycler hang
	wait_until said stuck
	kill "$job"
	finish 143
	assert_equal "$(places block checked)" hang
}

test_a_hang_is_found_however_late_markctl_learns_of_the_death() {
	local pid

	start --seal main --thread loop --forbid block cycler hang
	wait_until said stuck
	pid=$(pgrep -P "$job" -x cycler)
	kill -STOP "$job"
	kill -KILL "$pid"
	sleep 4
	kill -CONT "$job"
	finish 137
	assert_equal "$(places block checked)" hang
}

test_a_long_wait_after_the_loop_is_no_hang_if_the_thread_gets_to_its_end() {
	cycle 0 block rest
	cycle 0 block exit
	assert_equal "$(places block shutdown)" long_wait
}

test_a_stray_sleep() {
	cycle 3 block stray
	assert_equal "$(sites block checked '"\(.place.function) \(.call) \(.longest_ns >
		4e7 and .total_ns >= .longest_ns)"')" 'stray_wait clock_nanosleep true'
}

test_a_retry_that_sleeps_more_often_than_the_loop() {
	cycle 3 block retry
	assert_equal "$(places block checked)" retry_wait
}

test_a_wait_for_a_lock_fails_unless_that_inherits_priority() {
	cycle 3 block lock
	assert_equal "$(places block checked)" take_lock
	cycle 0 block inherit
	assert_match "$(places block inheriting)" take_lock
}

test_a_system_call_in_each_cycle() {
	cycle 0 block call
	cycle 3 syscall call
	assert_match "$(sites syscall checked '"\(.place.function) \(.call) \(.count)"')" \
		'^call_kernel getppid 40$'
	cycle 0 syscall both
}

test_an_allowed_stray() {
	echo 'block: stray_wait' >allow
	check 0 --seal main --thread loop --forbid block --allow allow cycler stray
}

test_other_threads_may_wait() {
	check 0 --seal main --forbid block,syscall cycler stray
}

tap_main "$@"
