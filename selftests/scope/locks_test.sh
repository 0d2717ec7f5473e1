#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Locks that real-time code shares with a thread of lower priority.
# Runs on: host

# shellcheck source=selftests/scope/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# share STATUS LOCK STEP...: with every request for a priority refused.
share() {
	run "$1" unprivileged markctl run -o run --forbid lock --seal realtime:0 \
		"${options[@]}" sharing "${@:2}"
}

# The functions on the stacks at the two ends of each finding.
ends() {
	sites lock checked '[.stack, .other.stack | .[].function |
		select(. == "control" or . == "chores")] | join(" ")'
}

test_a_finding_names_both_lines_both_priorities_and_the_cure() {
	local line

	line=$(line_of ../scope/programs/sharing.cpp 'lock_guard<std::mutex> held(mutex)')
	share 3 mutex high:try low high high
	assert_match "$stderr" "LATE: 2 locks after the seal.*
  sharing.cpp:$line in take: 2 locks \(pthread_mutex_lock\).*
      first at .*thread [0-9]+ \"high\" \(asked for priority 80\).*
      also taken at sharing.cpp:$line in take, by thread [0-9]+ \"low\" \(SCHED_OTHER\)
      cure: .*PTHREAD_PRIO_INHERIT"
	assert_equal "$(query '.processes[0] | .roles[.sites[0].other.role].name')" low
	run 0 markctl show run --event lock
	assert_match "$stdout" 'Sites of locks: 1.* control .*also taken at'
}

test_each_kind_of_lock_in_either_order() {
	local lock

	for lock in mutex timed shared condition spin c11 semaphore nested posix robust; do
		share 3 "$lock" high high low
		assert_equal "$lock $(ends)" "$lock control chores"
		share 3 "$lock" high:post low high
		assert_equal "$lock $(ends)" "$lock control chores"
	done
}

test_locks_are_forbidden_by_default() {
	check 3 --seal main --thread high sharing mutex high low
	assert_match "$stderr" 'LATE: 1 lock after'
}

test_a_lower_real_time_priority_counts_and_an_equal_one_does_not() {
	share 3 mutex middle high middle high
	assert_match "$stderr" 'also taken .* "middle" \(asked for priority 40\)'
	share 0 mutex high peer high peer
}

test_sound_uses_pass() {
	share 0 inheriting high low high low
	share 0 mutex high:try low high:try low
	share 0 shared high:read low:read high:read
	share 0 signal high low:post high high:post low
	assert_match "$stderr" 'CLEAN: no lock after the seal'
}

test_an_attempt_or_a_reader_can_hold_up_real_time_code() {
	share 3 mutex high low:try
	share 3 shared high low:read
	share 3 shared high:read low
}

test_set_up_and_tidying_up_pass() {
	share 0 mutex main high high high:end main
	share 0 mutex middle:post main middle:end high
}

test_a_holder_from_before_the_check_counts_when_it_comes_again() {
	share 3 mutex middle:post low high:post low high
}

test_a_holder_from_before_the_check_hides_no_later_one() {
	share 3 mutex peer:post low high:post middle:post middle high
	assert_match "$stderr" 'also taken .* "middle"'
	# Nor does the later one make the lock forget the first.
	share 3 mutex 30:post low middle:post middle:try 30
	assert_match "$stderr" 'also taken .* "low"'
	share 0 mutex peer:post low middle:try high
}

test_more_holders_than_a_lock_has_room_for_are_no_pass() {
	share 3 mutex 15:post {10,20,30,40,50}:try 15
	share 125 mutex 15:post {10,20,30,40,50,60}:try 15
	assert_match "$stderr" 'too many different priorities'
	share 0 mutex {10,20,30,40,50,60,70}
}

test_a_lock_that_other_processes_can_take_is_said_to_be_unchecked() {
	local lock

	for lock in interprocess named; do
		share 0 "$lock" high
		assert_match "$stderr" 'Not checked:.*process-shared'
	done
	for lock in posix semaphore shared; do
		share 0 "$lock" high
		refute_match "$stderr" process-shared
	done
}

test_a_new_lock_at_an_old_address_is_another_lock() {
	local lock

	for lock in mutex shared spin semaphore robust; do
		share 0 "$lock" high renew low renew high
	done
}

test_a_crowd_of_locks_hides_nothing_in_silence() {
	share 3 mutex high low:crowd low
	assert_match "$stderr" 'Not checked:.*thousands of locks'
	share 125 mutex high:crowd
	assert_match "$stderr" 'too many different locks'
}

test_an_allow_file_can_name_the_kind() {
	local options=(--allow allow)

	echo 'alloc: control' >allow
	share 3 mutex high low high
	echo 'lock: control' >allow
	share 0 mutex high low high
	assert_match "$stderr" 'but for those allowed'
}

tap_main "$@"
