#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl exec: the command is as it would be alone, and is checked all the same.
# Runs on: host 6.12

# shellcheck source=selftests/live/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# through ARGUMENT...: markctl exec, to the end of its companion's output.
through() {
	markctl exec "$@" 2>&1 | cat
}

test_the_pid_and_the_status_are_the_commands() {
	launch --seal main --forbid alloc script pid calloc=10 exit=7
	run 7 wait "$job"
	assert_equal "$(<out)" "$job"
	wait_until logged 'LATE: 1 allocation'
	assert_equal "$(sites alloc checked .bytes)" 10
	run 0 markctl exec --seal main script malloc=1
	run 137 markctl exec script kill=9
}

test_a_crash_is_named() {
	local crash='script \([0-9]+\) ended without calling exit\(\), so it may have crashed'
	local options=(--seal main --forbid alloc)

	run 137 through "${options[@]}" script kill=9
	assert_match "$stdout" "$crash"
	run 7 through "${options[@]}" script exit=7
	refute_match "$stdout" "$crash"
	run 143 through "${options[@]}" --for 100ms script pause
	refute_match "$stdout" "$crash"
	run 137 markctl run "${options[@]}" script kill=9
	refute_match "$stderr" "$crash"
	run 99 markctl run "${options[@]}" script fork kill=9 end
	assert_match "$stderr" "$crash"
}

test_it_inherits_what_it_would_alone() {
	local show='ls /proc/$$/fd; ulimit -n; exec grep -E "^(Sig[BI]|ShdPnd|THP)" /proc/self/status'
	local setup=(prlimit --nofile=500: env '--ignore-signal=CHLD,HUP' --block-signal=USR1)

	assert_equal "$("${setup[@]}" markctl exec bash -c "$show" 7</dev/null 2>err <&-)" \
		"$("${setup[@]}" bash -c "$show" 7</dev/null 2>err <&-)"
}

# shellcheck disable=SC2016
test_the_command_has_no_child() {
	local waits='print wait, " ", `cat /proc/$$/task/$$/children` =~ tr/ //'
	local adopt='import ctypes, os, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
os.execvp(sys.argv[1], sys.argv[1:])'

	# Its one child is that cat.
	run 0 markctl exec perl -e "$waits"
	assert_equal "$stdout" '-1 1'
	run 0 /usr/bin/python3 -c "$adopt" markctl exec perl -e "$waits"
	assert_equal "$stdout" '-1 1'
}

test_the_companion_holds_nothing_of_the_commands() {
	mkfifo pipe
	markctl exec script close_all close_output await=go >pipe 2>err 8>pipe 9>lock &
	job=$!
	timeout 60 cat pipe
	refute_match "$(ls -l "/proc/$(companion)/fd/")" "$PWD/(lock|pipe)"
	touch go
}

test_a_client_of_inetd_gets_only_the_commands_output() {
	run 0 /usr/bin/python3 -c 'import socket, subprocess, sys
ours, theirs = socket.socketpair()
subprocess.run(sys.argv[1:], stdin=theirs, stdout=theirs, stderr=theirs)
theirs.close()
print(ours.makefile().read())' markctl exec --seal main script malloc=1 say=hello
	assert_equal "$stdout" hello
}

test_the_command_outlives_its_companion() {
	local board

	PROGRAM=/bin/true launch --pin --seal main --forbid alloc \
		script calloc=10 pause malloc=5 fork malloc=5 end run=system say=done
	wait_until logged step_calloc
	board=$(grep -om1 '/dev/shm/markctl-......' "/proc/$job/maps")
	kill -KILL "$(companion)"
	wait_until has_no_companion
	run 125 markctl show "$job" --event alloc
	touch go
	wait "$job"
	said 'done'
	assert_equal "$(query .verdict) $(sites alloc checked .bytes)" 'late 10'
	markctl run true 2>/dev/null
	[[ ! -e $board ]] || fail "the next markctl left $board"
}

# Without the module, the companion is then tracing the real-time thread.
test_a_loop_outlives_its_companion_too() {
	serve --forbid all
	order syscall
	wait_until logged do_syscall
	kill -KILL "$(companion)"
	wait_until has_no_companion
	order alloc
	kill "$job"
	wait "$job"
}

test_the_companion_outlives_the_commands_group() {
	setsid markctl exec --seal main script malloc=1 say=ready await=never >out 2>err &
	wait_until said ready
	kill -HUP "$(companion)"
	kill -TERM "$(companion)"
	kill -KILL -- -$!
	wait_until logged 'LATE: 1 allocation'
}

test_a_daemon_is_followed_to_its_end() {
	launch --seal main --forbid alloc --match script \
		sh -c 'setsid -f sh -c "sleep 1.2; exec script daemon pause calloc=10"'
	wait "$job"
	wait_until said paused
	touch go
	wait_until logged '^markctl: [A-Z]+'
	assert_equal "$(query .verdict) $(sites alloc checked .bytes)" 'late 10'
}

# Each of these is in a fork or an exec for most of its life.
test_no_chain_of_orphans_is_lost() {
	local hops

	hops=$(printf 'setsid -f env %.0s' {1..40})
	# shellcheck disable=SC2086
	assert_match "$(through --seal main --forbid alloc --match script $hops script calloc=10)" \
		'LATE: 1 allocation'
}

test_a_program_that_escapes_is_no_pass() {
	assert_match "$(through --seal main --forbid alloc script sleep_inline=0.5)" \
		'NOT CHECKED: .*sleep'
}

test_what_cannot_run_or_be_checked_does_not_start() {
	run 127 through nonesuch
	assert_equal "$stdout" "markctl: cannot run 'nonesuch': No such file or directory"
	run 126 through /dev/null
	run 125 through static
	assert_match "$stdout" 'NOT CHECKED: .*statically linked'
	run 125 through --follow=json true
	assert_match "$stdout" 'takes no value'
	run 125 through --format xml true
	run 125 through
}

test_for_ends_it() {
	run 143 through --for 3s --seal main --forbid alloc script await=never
	assert_match "$stdout" CLEAN
}

test_it_is_sealed_by_its_pid() {
	launch --seal manual --forbid alloc script malloc=1 pause calloc=10
	wait_until said paused
	markctl seal "$job"
	touch go
	wait_until logged LATE
	assert_equal "$(sites alloc checked .bytes)" 10
}

test_the_run_can_be_saved_to_a_descriptor() {
	markctl exec --seal main -o /dev/fd/5 script calloc=10 5>&1 2>err | cat >run
	assert_equal "$(sites alloc checked .bytes)" 10
}

tap_main "$@"
