#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The module finds a loop's cycles, however it waits.
# Runs on: icount icount-rt

# shellcheck source=selftests/deadline/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_timers() {
	paced sleep clock_nanosleep
	paced timerfd read
	paced poll poll
	paced epoll epoll_wait
}

test_futexes() {
	for way in futex semaphore condition; do
		paced "$way" futex
	done
}

test_signals() {
	paced signal rt_sigtimedwait
}

test_yielding_under_sched_deadline() {
	paced yield sched_yield
}

test_scopes_of_a_thread_that_polls() {
	paced scope null
	assert_equal "$(query '.loops[0] | "\(.scope) \(.place.function)"')" 'true callback'
}

test_with_no_deadline_the_worst_cycle_is_shown_and_fails_nothing() {
	check 0 --seal realtime:0 --forbid alloc planted woken-late
	assert_match "$stderr" 'the longest began .* behind .*"hog"'
}

test_a_deadline_alone_checks_real_time_threads() {
	check 0 --deadline 1m --forbid alloc shaped phases
	assert_equal "$(query .seal)" realtime
}

test_the_inversion_of_the_manual_is_explained_and_then_cured() {
	local example=$build/Documentation/examples/inversion

	check 3 --deadline servo=1ms "$example"
	assert_match "$stderr" 'Priority inversion: "servo" .* held by "logger" .* by "camera"'
	check 0 --deadline servo=1ms "$example" inherit
	refute_match "$stderr" throttled
}

tap_main
