#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Without the module, a thread that markctl traces behaves as it does alone.
# Runs on: host

# shellcheck source=selftests/within/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

traced=(--seal main --thread '*' --forbid block)

# has PID FIELD EXTENDED_REGEX: in its status.
has() {
	grep -qE "^$2:\s*$3" "/proc/$1/status"
}

# Starts deaf, traced, as $pid. It ends when descriptor 3 is closed.
start_deaf() {
	mkfifo input
	env --default-signal markctl run -o run "${traced[@]}" deaf <input >out 2>err &
	job=$!
	exec 3>input
	wait_until said ready
	pid=$(head -n 1 out)
	has "$pid" TracerPid "$job$"
	wait_until has "$pid" State S
}

is_quiet() {
	has "$pid" ShdPnd '0*$' && has "$pid" State S
}

test_signals_and_stops() {
	start_deaf
	kill -WINCH "$pid"
	wait_until is_quiet
	kill -USR1 "$job"
	wait_until said handled
	kill -STOP "$pid"
	wait_until has "$pid" State t
	kill -CONT "$pid"
	wait_until is_quiet
	exec 3>&-
	finish 0
	assert_equal "${stdout#*ready}" $'\nhandled\ndone'
	assert_match "$stderr" 'timing: without the module, ptrace'
}

test_a_signal_that_is_ignored_does_not_prolong_a_wait() {
	check 0 "${traced[@]}" --allow <(echo '*') --for 20s pestered
	assert_equal "$stdout" "$(printf '%s timed out\n' epoll_{wait,wait,pwait2} sigtimedwait)"
}

test_job_control() {
	/usr/bin/python3 "$top/selftests/seal/terminal.py" --thread "'*'" --forbid block \
		--seal manual
}

test_the_death_of_markctl() {
	start_deaf
	kill -KILL "$job"
	wait_until eval "! has $pid State [RSt]"
	assert_equal "$(tail -n 1 out)" ready
}

test_forks_and_execs() {
	check 0 "${traced[@]}" --match sh sh -c \
		'grep TracerPid /proc/self/status; exec grep TracerPid /proc/self/status'
	assert_equal "$stdout" $'TracerPid:\t0\nTracerPid:\t0'
	check 7 "${traced[@]}" sh -c '(exit 7)'
}

test_only_real_time_code_is_traced_and_only_on_request() {
	check 0 --seal main --forbid block grep TracerPid /proc/self/status
	assert_equal "$stdout" $'TracerPid:\t0'
	check 0 --seal main --thread grep --allow <(echo '*') grep TracerPid /proc/self/status
	assert_equal "$stdout" $'TracerPid:\t0'
}

test_where_ptrace_is_refused() {
	run 125 confined ptrace markctl run "${traced[@]}" cycler idle
	assert_match "$stderr" 'ptrace was refused'
	run 0 confined ptrace markctl run --within run rack 1 "$here/gain.so" nothing
	assert_match "$stderr" 'Not checked:.*ptrace was refused'
}

test_an_ordinary_user_in_a_container() {
	local user=() options=(-o run --within run --forbid all)

	# The user may have no way into the checkout.
	cp -P "$build"/{markctl,libmark*.so*} "$here"/{gain.so,programs/rack} .
	chmod -R a+rwX .
	((EUID)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	run 1 confined container "${user[@]}" unshare --user true
	assert_match "$stderr" 'Operation not permitted'

	run 0 confined container "${user[@]}" ./markctl run "${options[@]}" \
		./rack 2 ./gain.so nothing
	assert_match "$stderr" 'CLEAN: no allocation, page fault, wait, lock or system call'
	assert_match "$stderr" 'Not checked:.*timing.*page faults are only counted'
	run 3 confined container "${user[@]}" ./markctl run "${options[@]}" \
		./rack 2 ./gain.so nap
	assert_equal "$(places block checked) $(sites block checked .call)" \
		'run nanosleep, nanosleep'
	run 3 confined container "${user[@]}" ./markctl run "${options[@]}" \
		./rack 1 ./gain.so touch
	assert_match "$stderr" 'LATE: 2 page faults'
}

tap_main "$@"
