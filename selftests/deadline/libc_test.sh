#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Without the module, cycles are timed from the waits that libc makes.
# Runs on: icount

# shellcheck source=selftests/deadline/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

export MARK_BACKEND=user

test_each_way_to_wait() {
	paced sleep clock_nanosleep
	paced timerfd read
	paced poll poll
	paced epoll epoll_wait
	paced futex futex
	paced semaphore sem_wait
	paced condition pthread_cond_wait
	paced signal sigtimedwait
	paced yield sched_yield
	paced scope null
}

test_on_the_cpu_and_off_it() {
	planted computing computing
	planted preempted off-cpu
	planted inversion off-cpu
	assert_match "$stderr" 'without the module, which would add'
}

test_woken_late() {
	planted woken-late woken-late
	planted timerfd-late woken-late
}

test_blocked() {
	planted blocked blocked
	assert_equal "$(lead '\(.what) \(.place.function)')" 'read await_reply'
}

tap_main
