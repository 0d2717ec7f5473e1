#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program that works alone works under the check, with --pin and without.
# Runs on: 6.12

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# survives LAUNCHER... -- STEP...: it runs to its end, and its one late call is found.
survives() {
	local launcher=() option

	while [[ $1 != -- ]]; do
		launcher+=("$1")
		shift
	done
	for option in --shutdown=3s --heap=8M; do
		check_paused 3 "$option" --forbid alloc --match script "${launcher[@]}" \
			script "${@:2}" pause calloc=77 say=done
		said "done"
		assert_match "$(sites alloc checked)" 'alloc step_calloc 1 77'
	done
}

test_dropping_privileges() {
	survives setpriv --reuid=1000 --regid=1000 --clear-groups --
	survives -- become=1000 fork end
}

test_entering_namespaces() {
	survives unshare --user --net --ipc --pid --fork --
	survives unshare --mount sh -c 'mount -t tmpfs none /dev/shm; exec "$@"' sh --
	check 3 --seal main --forbid alloc script unshare fork sleep=300 calloc=10 end
	assert_equal "$(query '.processes[1] | [.pid > 1, .sites[0].count]')" '[true,1]'
}

test_a_seccomp_allow_list() {
	local way

	for way in prctl syscall; do
		survives -- "seccomp=$way" thread malloc=1 end join fork malloc=1 end \
			map=1 "dlopen=$subjects/plugin.so"
	done
	check 3 --seal main --forbid alloc --match not-pie script seccomp \
		"exec=$subjects/not-pie"
	assert_equal "$stdout" ran
}

test_a_seccomp_filter_that_forbids_futex() {
	check 0 --seal main --forbid alloc script confine sleep=1 say=done
	assert_equal "$stdout" "done"
	check 3 --seal main --forbid alloc script malloc=1 confine calloc=10
	assert_match "$(sites alloc checked)" 'step_calloc 1 10'
}

test_a_handler_with_a_small_stack() {
	LD_BIND_NOW=1 check 3 --seal main --forbid alloc script leave_cramped
	LD_BIND_NOW=1 check 3 --seal main --match script script leave_cramped=true
}

test_a_thread_that_frees_its_own_handle() {
	check 0 taskset -c 0 script self_freeing=50 say=done
	assert_equal "$stdout" "done"
}

test_a_thread_is_listed_with_the_policy_that_it_was_checked_under() {
	check 0 --seal realtime:0 --forbid alloc script ask sleep=20 priority=0
	assert_match "$stderr" '"script" \(SCHED_FIFO'
}

test_an_auditor() {
	echo 'unsigned la_version(unsigned v) { return v; }' |
		cc -shared -fPIC -x c - -Wl,--no-as-needed -lc -o audit.so
	survives env "LD_AUDIT=$PWD/audit.so" --
}

test_a_limit_on_real_time() {
	check_paused 0 --pin --match script \
		prlimit --rttime=500000 chrt -f 20 script map=131072 pause
}

test_any_policy_is_the_commands_and_not_markctls() {
	local policy show=(sh -c 'exec chrt -p 0')

	for policy in '-f 30' '-R -r 5' '-b 0' '-d -T 20000000 -P 40000000 0'; do
		read -ra policy <<<"$policy"
		run 0 chrt "${policy[@]}" markctl run "${show[@]}"
		assert_equal "${stdout//pid +([0-9])/}" \
			"$(chrt "${policy[@]}" "${show[@]}" | sed -E 's/pid [0-9]+//')"
	done
	# shellcheck disable=SC2016
	run 0 chrt -f 30 markctl run sh -c 'chrt -a -p $PPID'
	refute_match "$stdout" FIFO
}

test_a_policy_from_outside_is_seen_and_outlasts_a_demotion() {
	start --seal realtime:100ms --forbid alloc --late fail script pid say=ready \
		until_refused say=checked await=go refused=10
	wait_until said ready
	chrt -r -p 20 "$(head -1 out)"
	wait_until said checked
	chrt -o -p 0 "$(head -1 out)"
	sleep 0.2
	touch go
	finish 3
	assert_match "$stderr" 'step_until_refused[^(]*\([^(]*\(SCHED_RR 20\)'
	assert_match "$(sites alloc checked)" step_refused
}

test_a_plugin_that_forks_in_its_constructor() {
	cc -shared -fPIC -x c - -o forking.so <<-'END'
		#include <sys/wait.h>
		#include <unistd.h>

		__attribute__((constructor)) static void start(void)
		{
			usleep(300000);
			if (!fork())
				_exit(0);
			wait(0);
		}
	END
	check 3 --seal 100ms script dlopen=./forking.so calloc=1 say=loaded
	check 3 --seal 100ms --pin script dlopen=./forking.so calloc=1 say=loaded
	assert_equal "$stdout" loaded
}

test_a_killed_markctl_ends_the_command_gently_and_leaves_what_it_found() {
	start --seal main --forbid alloc script become=1000 calloc=10 catch=signal
	wait_until said ready
	wait_until grep -qs step_calloc run
	kill -KILL "$job"
	finish 137
	wait_until said TERM
	assert_equal "$(query .verdict) $(sites alloc checked .bytes)" 'late 10'
	wait_until test -z "$(find /dev/shm -name 'markctl-*')"
}

test_a_run_that_was_cut_off_is_no_pass() {
	start --seal main --forbid alloc script say=ready await=never
	wait_until test -s run
	kill -KILL "$job"
	finish 137
	assert_equal "$(query .verdict)" not-checked
}

shopt -s extglob
tap_main "$@"
