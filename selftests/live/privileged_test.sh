#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl exec and live findings, where the test must be root.
# Runs on: 6.12

# shellcheck source=selftests/live/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

as_stranger() {
	setpriv --reuid=1234 --regid=1234 --groups=users "$@"
}

assert_refused() {
	local command

	for command in show stat; do
		run 125 "$1" markctl "$command" "$2"
		assert_equal "$stdout" ''
		assert_match "$stderr" 'only its owner and root'
	done
}

test_findings_are_for_the_owner_and_root() {
	# With a capability, its files in /proc are closed even to its owner.
	setpriv --reuid=nobody --regid=nogroup --groups=users --inh-caps=+sys_nice \
		--ambient-caps=+sys_nice markctl exec --seal main script calloc=10 pause >out 2>err &
	wait_until said paused
	assert_match "$(markctl show $!)" step_calloc
	assert_match "$(as_user markctl show $!)" step_calloc
	assert_match "$(as_user markctl stat $!)" '1 heap call'
	assert_refused as_stranger $!
}

test_a_worker_of_another_user_shows_that_user_nothing_else() {
	local worker

	launch --seal main --forbid alloc script strdup=secret fork become=65534 pid calloc=10 pause end
	wait_until said paused
	worker=$(head -1 out)
	assert_match "$(markctl show "$worker")" 'step_calloc.*step_strdup|step_strdup.*step_calloc'
	run 0 as_user markctl show "$worker"
	assert_match "$stdout" 'step_calloc.*another user'
	refute_match "$stdout" step_strdup
	assert_refused as_stranger "$worker"
	touch go
}

test_the_policy_is_the_commands_alone() {
	local policy

	for policy in '-f 50' '-R -f 50' '-d -T 5000000 -P 10000000 0'; do
		rm -f go out
		# shellcheck disable=SC2086
		chrt $policy markctl exec script pause >out 2>err &
		wait_until said paused
		assert_match "$(ps -o cls= $!)" 'FF|DLN'
		assert_equal "$(ps -Lo cls= "$(companion)" | sort -u | xargs)" TS
		touch go
		wait_until has_no_companion
		wait_until logged SEALED
	done
}

test_the_first_process_of_a_container_has_no_child_to_wait_for() {
	unshare --pid --fork --mount-proc markctl exec --seal main --forbid alloc \
		perl -e '$| = 1; print wait, "\n"; sleep 1 until -e "go"' >out 2>err &
	wait_until test -s out
	assert_equal "$(<out)" -1
	job=$(pgrep -P $!)
	assert_equal "$(live '[.verdict, .processes[0].pid, .refusals]')" '["late",1,[]]'
	refute_match "$(live .unchecked)" 'never reported'
	touch go
}

test_yama_keeps_out_no_process() {
	ulimit -l 65536
	echo 1 >/proc/sys/kernel/yama/ptrace_scope
	PROGRAM=/bin/true as_user markctl exec --pin --heap 1M --seal main --forbid fault \
		script fork sleep=300 end run=posix_spawn 2>&1 | cat >err
	echo 0 >/proc/sys/kernel/yama/ptrace_scope
	assert_match "$(<err)" '^markctl: (finding|CLEAN).* of 3 processes'
	refute_match "$(<err)" 'NOT CHECKED|cannot'
}

test_a_full_disk_leaves_the_last_whole_file() {
	mkdir disk
	mount -t tmpfs -o size=256k tmpfs disk
	ln -s disk/run run
	touch disk/run
	serve --forbid alloc
	order alloc
	wait_until logged do_alloc
	run 1 cp /dev/zero disk/filler
	order churn
	wait_until logged 'in servo: .* free'
	logged 'warning: cannot write run: .*No space left'
	assert_equal "$(sites alloc checked .place.function)" do_alloc
	rm disk/filler
	wait_until has_churn
	run 1 cp /dev/zero disk/filler
	stop
	assert_equal "$(grep -c warning: err) $(query .verdict) $(echo disk/*)" '1 late disk/filler disk/run'
	assert_match "$(<err)" 'LATE: .*markctl: cannot write run'
	umount disk
}

has_churn() {
	[[ $(sites alloc checked .place.function) == *servo* ]]
}

tap_main "$@"
