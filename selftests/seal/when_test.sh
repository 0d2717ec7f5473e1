#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# When checking starts and stops, and for which threads and programs.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_without_a_seal_nothing_is_claimed() {
	check 0 script malloc=10
	assert_match "$stderr" '^markctl: NOT SEALED'
}

test_main_checks_all_of_main() {
	check 0 --seal main script
	check 3 --seal main script malloc=10
}

test_main_checks_a_daemon() {
	check 3 --seal main script daemon calloc=10
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_a_time_seals_no_earlier() {
	check 3 --seal '50 ms' --late fail script until_refused
	assert_equal "$(query '.processes[0].sealed_ns >= 50e6')" true
}

test_our_own_constructors_are_no_finding() {
	check 0 --pin --seal 1ms script sleep=50
}

test_a_time_reaches_a_daemon() {
	check 3 --seal 50ms --late fail script daemon until_refused
}

test_a_seal_that_never_came_is_no_pass() {
	local when

	for when in 1000s manual realtime; do
		check 125 --seal "$when" script
		assert_match "$stderr" "^markctl: NOT CHECKED: --seal $when: no "
	done
}

test_the_check_keeps_no_process_alive() {
	check 125 --seal manual script printf=flushed thread end exit_thread
	assert_equal "$stdout" flushed
}

test_manual_seals_by_either_id() {
	local whose pid

	for whose in program markctl; do
		start --seal manual script malloc=1 pid say=ready await=go calloc=10
		wait_until said ready
		[[ $whose == program ]] && pid=$(head -1 out) || pid=$job
		run 0 markctl seal "$pid"
		run 0 markctl seal "$pid"
		touch go
		finish 3
		assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
		rm go
	done
}

test_seal_finds_markctl_under_any_name() {
	ln -s "$build/markctl" checker
	./checker run --seal manual script pid say=ready await=go calloc=10 >out 2>err &
	job=$!
	wait_until said ready
	run 0 markctl seal "$(head -1 out)"
	touch go
	finish 3
}

test_a_seal_that_fails_is_reported_at_once() {
	start --pin --seal manual script reserve_vast say=ready await=go
	wait_until said ready
	run 125 markctl seal "$job"
	assert_match "$stderr" 'cannot seal process [0-9]+: .*resident'
	wait_until grep -q '^markctl: script .*resident' err
	touch go
	finish 125
}

test_seal_says_why_it_cannot() {
	run 125 markctl seal
	run 125 markctl seal 2147483647
	assert_match "$stderr" 'no process 2147483647'
	run 125 markctl seal $$
	assert_match "$stderr" 'is not under'
	start script pid say=ready await=go
	wait_until said ready
	run 125 markctl seal "$(head -1 out)"
	assert_match "$stderr" 'not started with --seal manual'
	touch go
	finish 0
}

control_and_logger=(thread name=control post=0 wait=1 malloc=1 calloc=2 strdup=ab end
	name=logger wait=0 seal post=1 churn=100 join)

test_thread_selects_and_allow_suppresses() {
	check 3 --thread 'cont*' script "${control_and_logger[@]}"
	assert_equal "$(sites alloc checked .place.function)" \
		'step_calloc, step_malloc, step_strdup'
	assert_match "$stderr" 'on other threads: 100 allocations and 100 frees'
	echo step_calloc >allow
	check 3 --thread 'cont*' --allow allow script "${control_and_logger[@]}"
	assert_equal "$(sites alloc checked .place.function)" 'step_malloc, step_strdup'
	assert_match "$stderr" 'hidden by --allow: 1 allocation'
}

test_thread_may_be_given_twice() {
	check 3 --thread control --thread logger script "${control_and_logger[@]}"
	assert_match "$stderr" 'LATE: 103 allocations'
}

test_other_threads_are_never_refused() {
	check 3 --thread control --late fail script \
		thread name=control post=0 wait=1 refused=1 end \
		wait=0 seal malloc=1 post=1 join
}

test_a_name_that_comes_after_the_seal_counts() {
	local way

	for way in name name_prctl name_raw; do
		check 3 --seal main --thread control script \
			thread malloc=1 "$way=control" calloc=2 "$way=other" malloc=3 end join
		assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 2'
	done
	check 3 --seal main --thread control script \
		thread wait=0 calloc=2 end name_last=control post=0 join
}

test_a_thread_that_was_missed_is_no_pass() {
	check 125 --seal main --thread control script malloc=1
	assert_match "$stderr" 'no thread .* matched --thread control'
	check 125 --seal main --thread control script \
		thread name_inline=control malloc=1 end join
	assert_match "$stderr" 'other than through libc'
}

test_match_leaves_the_launcher_alone() {
	cat >launch.py <<-'EOF'
		import subprocess
		big = bytearray(20 << 20)
		subprocess.run(["static"], check=True)
		subprocess.run(["script", "calloc=10"], check=True)
	EOF
	check 3 --seal main --heap 1M --match script /usr/bin/python3 launch.py
	assert_equal "$(query '[.processes[] | .name, .heap_bytes]')" '["script",1048576]'
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
	assert_match "$stderr" '2 processes that --match left out'
}

test_a_match_for_nothing_is_no_pass() {
	check 125 --match nothing script
	assert_match "$stderr" 'no program matched --match nothing'
}

test_what_follows_a_signal_is_shutdown() {
	local way signal

	for way in signal sigaction sigwait sigwaitinfo signalfd; do
		for signal in INT TERM; do
			start --late abort script pid seal "catch=$way" calloc=10
			wait_until said ready
			kill "-$signal" "$(head -1 out)"
			finish 0
			assert_equal "$(sites alloc shutdown)" 'alloc step_calloc 1 10'
		done
	done
}

test_other_signals_are_not() {
	start script seal catch=signal calloc=10
	wait_until said ready
	kill -USR1 "$job"
	finish 3
}

test_a_launchers_shutdown_is_its_programs_too() {
	start --match script bash -c \
		'trap "touch go" TERM; script seal say=ready await=go calloc=10 & wait; wait'
	wait_until said ready
	kill -TERM "$job"
	finish 0
	assert_equal "$(sites alloc shutdown)" 'alloc step_calloc 1 10'
}

tap_main "$@"
