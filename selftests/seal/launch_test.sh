#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl run stands between a command and its caller as env(1) does.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

is_gone() {
	[[ ! -e /proc/$1 ]] || grep -q '^State:.Z' "/proc/$1/status"
}

test_the_status_is_the_programs() {
	check 7 script exit=7
	check 7 script seal malloc=1 exit=7
	run 127 markctl run no-such-program
	run 126 markctl run /
}

test_it_dies_of_the_programs_signal() {
	run 0 /usr/bin/python3 -c 'import subprocess
print(subprocess.run(["markctl", "run", "script", "kill=15"]).returncode)'
	assert_equal "$stdout" -15
}

test_streams_and_arguments_pass_through() {
	echo in >input
	check 0 -- sh -c 'cat; printf "[%s]" "$@" >&3' sh '' 'a b' --heap <input 3>third
	assert_equal "$stdout $(<third)" 'in [][a b][--heap]'
}

test_the_program_inherits_what_markctl_did() {
	local show=(sh -c 'grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; ls /proc/self/fd')
	local set=(env --ignore-signal=HUP --block-signal=USR2 prlimit --nofile=100:)

	assert_equal "$("${set[@]}" markctl run "${show[@]}" <&-)" \
		"$("${set[@]}" env "${show[@]}" <&-)"
}

test_an_ignored_sigchld_loses_no_status() {
	run 7 env --ignore-signal=CHLD markctl run script exit=7
}

test_a_reader_sees_the_program_close_its_output() {
	markctl run script close_output await=go | { cat; touch go; }
	rm go
	markctl run -o run script close_output await=go | { cat; touch go; }
}

test_a_reader_sees_the_program_close_any_descriptor() {
	markctl run sh -c 'exec script await=go 3>&-' 3>&1 >/dev/null | { cat; touch go; }
}

test_the_check_holds_no_stream_open() {
	check 125 --seal manual sh -c \
		'script close_errors await=go 2>&1 >/dev/null | { cat; touch go; }'
}

test_signals_are_passed_on() {
	local signal

	for signal in HUP INT TERM USR1; do
		start script catch=sigaction
		wait_until said ready
		kill "-$signal" "$job"
		finish 0
		said "$signal"
	done
}

has_witness() {
	pgrep -P "$job" -fx 'signal-witness *' >/dev/null
}

# Real-time signals queue, so a second would be heard before the last one.
test_a_signal_to_the_group_comes_once() {
	: >out
	setsid markctl run /usr/bin/python3 -uc 'import signal
both = {signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, both)
print("ready")
while signal.sigwait(both) == signal.SIGRTMIN:
    print("heard")' >out 2>err &
	job=$!
	wait_until said ready
	wait_until has_witness
	kill -RTMIN -- "-$job"
	kill -RTMIN "$job"
	kill -RTMIN+1 "$job"
	finish 0
	assert_equal "$stdout" $'ready\nheard\nheard'
}

test_killing_markctl_ends_the_program() {
	start script pid say=ready await=never
	wait_until said ready
	kill -KILL "$job"
	finish 137
	wait_until is_gone "$(head -1 out)"
}

test_the_terminal_interrupts_once_and_suspends() {
	/usr/bin/python3 "$top/selftests/seal/terminal.py"
}

test_a_daemon_is_waited_for() {
	start script daemon await=go seal calloc=10
	wait_until grep -q 'waiting for what the command left running' err
	touch go
	finish 3
}

test_a_signal_reaches_a_daemon() {
	start script daemon seal catch=signal
	wait_until said ready
	wait_until grep -q waiting err
	kill -INT "$job"
	finish 0
	said INT
}

test_many_short_processes_are_all_counted() {
	check 0 --heap 1M sh -c 'seq 200 | xargs -P4 -n1 true'
	assert_equal "$(query '[.processes[] | select(.name == "true")] | length')" 200
}

test_another_preload_is_kept() {
	LD_PRELOAD=libm.so.6 check 0 grep -q libm.so.6 /proc/self/maps
}

test_an_inner_run_takes_its_command_out_of_the_outer() {
	check 125 markctl run script seal malloc=1
	assert_match "$stderr" 'LATE: 1 allocation.*NOT CHECKED: .*/script was started without'
}

test_libraries_are_found_from_an_installed_markctl() {
	mkdir bin
	cp "$build/markctl" bin
	run 125 bin/markctl run true
	assert_match "$stderr" 'libmark-run.so is neither in'
	ln -s "$build" lib
	run 0 bin/markctl run true
}

test_the_path_to_the_libraries_may_have_a_space() {
	mkdir 'my build'
	cp "$build"/markctl "$build"/libmark*.so.1 'my build'
	run 3 'my build/markctl' run sh -c 'script seal malloc=1'
	assert_match "$stderr" step_malloc
}

tap_main "$@"
