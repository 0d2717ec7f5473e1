#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What is an overrun and what is none, with the module and without it.
# Runs on: host 6.12

# shellcheck source=selftests/deadline/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# shape STATUS SHAPE [OPTION...]
shape() {
	timed "$1" 1s "${@:3}" shaped "$2"
}

# Only the module's samples show where a thread computes after its last sleep.
# sampled STATUS SHAPE [OPTION...]
sampled() {
	[[ -e /dev/markpool ]] || set -- 125 "${@:2}"
	shape "$@"
}

overruns() {
	query '[.loops[].kept[] | "\(.overruns) \(.unfinished)"] | join(", ")'
}

test_copies_of_the_wait_are_one_loop() {
	shape 0 copied
	assert_equal "$(query '.loops | map(.cycles > 60)')" '[true]'
}

test_the_longer_of_two_waits_sets_the_pace() {
	shape 0 two-waits
	assert_equal "$(query '.loops | map(.place.function)')" '["sleep_until"]'
}

test_mark_period_wait_sets_the_pace_whatever_else_sleeps() {
	shape 3 marked
	assert_equal "$(query '.loops | map([.cycles > 30, .cycles <= 40, .overruns, .merged])')" \
		'[[true,true,1,0]]'
}

test_what_comes_before_after_and_between_loops_is_no_cycle() {
	sampled 0 slow-ends
	sampled 0 phases
	assert_equal "$(query '.loops | length')" 2
	check 0 --seal realtime:0 --forbid alloc --deadline 1s shaped resigns
}

test_the_cycle_after_the_last_wait() {
	sampled 3 slow-last
	assert_match "$stderr" "in slow|after its loop's last wait"
	shape 3 sleepy-last
	assert_equal "$(overruns)" '1 false'
}

test_a_retry_that_never_ends_is_no_new_loop() {
	shape 125 endless-retry --for 4s
	assert_match "$stderr" 'thread "loop" never came back'
}

test_a_few_sleeps_do_not_excuse_a_thread_that_polls() {
	shape 125 late-poller
	assert_match "$stderr" 'no cycle was found in thread "loop"'
}

test_the_first_cycle_after_the_seal() {
	check 3 --seal 1s --thread loop --forbid alloc --deadline 1s shaped slow-first
	assert_equal "$(overruns | cut -d, -f1)" '1 false'
}

test_a_retry_that_looks_like_a_loop() {
	shape 3 retry
	shape 3 late-retry
}

test_a_loop_that_falls_behind_and_never_sleeps_again() {
	for way in read semaphore event; do
		shape 3 "behind-$way"
		assert_equal "$(overruns)" '1 false'
	done
	sampled 3 behind-raw
}

test_a_cycle_that_never_ends() {
	for way in hang hang-after-sleep deadlock; do
		shape 3 "$way" --for 4s
		assert_equal "$(overruns)" '1 true'
	done
}

test_a_sleep_that_lasts_until_the_end_is_no_pass() {
	shape 125 parked
	assert_match "$stderr" 'thread "loop" never came back'
}

test_shutdown_is_excused_only_if_the_process_ends() {
	shape 0 shutdown --shutdown 1m
	shape 3 survivor --shutdown 2s
}

test_a_scope() {
	shape 3 slow-scope
	assert_equal "$(query '.loops[] | select(.scope) | "\(.cycles) \(.overruns)"')" '40 1'
	check 3 --within slow --forbid alloc --deadline 1s shaped slow-ends
	assert_equal "$(query '.loops[] | "\(.cycles) \(.overruns)"')" '2 2'
}

test_a_thread_with_no_cycle_is_no_pass() {
	check 125 --seal realtime:0 --forbid alloc --deadline 1s shaped poller
	assert_match "$stderr" 'no cycle was found in thread "poller"'
	check 0 --seal realtime:0 --forbid alloc --deadline loop=1m shaped poller
	shape 125 namesake
	assert_match "$stderr" 'no cycle was found in thread "loop"'
}

test_each_deadline_must_meet_a_cycle() {
	timed 125 lopo=1s waiter sleep
	assert_match "$stderr" 'deadline lopo=1s: no cycle was found'
	check 125 --seal main --forbid alloc --deadline 1s true
}

test_a_named_deadline_comes_before_a_general_one() {
	timed 0 'lo*=1m' --deadline 1ns waiter sleep
	timed 3 1m --deadline 'loop = 1 ns' waiter sleep
}

test_deadlines_that_make_no_sense() {
	for text in 0 soon loop= =1ms 5 a-name-of-sixteen=1ms; do
		run 125 markctl run --deadline "$text" true
		assert_match "$stderr" '^markctl: --deadline: '
	done
}

tap_main "$@"
