#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each cause of an overrun is named, and timed, on one CPU and on two.
# Runs on: icount icount-rt (6.12 rt)

# shellcheck source=selftests/deadline/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_computing() {
	planted computing computing
	assert_match "$(of_cycle '[.hot_spots[0].stack[].function] | join(" ")')" burn
}

test_woken_late() {
	for way in woken-late timerfd-late; do
		planted "$way" woken-late
		assert_equal "$(lead '\(.other.name) \(.other.priority)')" 'hog 90'
	done
}

test_preempted() {
	planted preempted preempted
	assert_equal "$(lead '\(.other.name) \(.other.priority) \(.place.function)')" 'hog 90 plant'
}

test_priority_inversion() {
	planted inversion lock
	assert_equal "$(lead '\(.place.function) \(.other.name) \(.other_place.function)')" \
		'take_lock holder hold_mutex'
	assert_equal "$(holder preempted '\(.other.name) \(.other.priority)')" 'hog 40'
	assert_match "$stderr" 'Priority inversion: .*PTHREAD_PRIO_INHERIT'
}

test_a_holder_that_inherits_and_computes() {
	planted inherit lock
	assert_equal "$(lead '\(.inherits) \(.other.name)')" 'true holder'
	assert_match "$(holder computing '\([.stack[].function])')" burn
}

test_a_holder_that_sleeps() {
	planted holder-asleep lock
	assert_equal "$(holder blocked '\(.ns > 2.5e8)')" true
}

test_a_lock_that_does_not_name_its_holder() {
	planted rwlock lock
	assert_equal "$(lead '\(.other.name)') $(holder computing '\(.task.name)')" 'holder holder'
}

test_blocked() {
	planted blocked blocked
	assert_equal "$(lead '\(.what) \(.place.function) \(.other.name)')" 'read await_reply holder'
}

test_page_faults() {
	planted faults faults
	assert_equal "$(lead '\(.place.function) \(.count > 100)')" 'touch true'
}

test_a_fork_has_a_cure_of_its_own() {
	timed 3 30ms planted fork
	assert_match "$stderr" 'with posix_spawn'
}

test_interrupts() {
	insmod "${GUEST_MODULE%/*}/module/tests/slow_interrupt.ko"
	planted interrupts interrupts
	rmmod slow_interrupt
	assert_equal "$(lead '\(.what)')" 'local timer'
}

test_throttled() {
	planted throttled throttled
}

test_stopped() {
	timed 3 100ms planted stopped
	assert_match "$(query '[.loops[].kept[] | .parts[.lead].cause]')" stopped
}

tap_main
