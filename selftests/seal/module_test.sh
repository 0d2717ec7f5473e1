#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# With the module: no fault after the seal, and each that is forced has a name.
# Runs on: 6.1 (6.12)

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# limited KIB COMMAND...: as an ordinary user, with that much locked memory.
limited() (
	ulimit -l "$1"
	as_user "${@:2}"
)

test_sqlite3_gives_the_same_answers_on_a_pinned_pool() {
	local sql="create table t(a, b);
		with recursive c(x) as (select 1 union all select x + 1 from c limit 3000)
		insert into t select x, printf('%x', x * 2654435761 % 100003) from c;
		create index i on t(b); select count(distinct b), max(b), sum(a) from t;"

	check 0 --heap 8M --hz 2000 sqlite3 :memory: "$sql"
	assert_equal "$stdout" "$(sqlite3 :memory: "$sql")"
	assert_equal "$(query '.processes[0] | [.heap_bytes, .pinned_bytes, .hz, .samples > 0]')" \
		'[8388608,8388608,2000,true]'
	assert_match "$(markctl show run --format folded)" sqlite3_step
	refute_match "$stderr" "without the module"
}

test_no_fault_through_fork_where_mlockall_has_some() {
	local how

	for how in fork system spawn; do
		run 0 disturb seal "$how" 1
		assert_equal "$stdout" '0 0'
	done
	run 0 disturb mlockall fork 1
	((${stdout% *} >= 256))
}

test_a_child_is_sound_while_other_threads_come_and_go() {
	run 0 churn-sealing
	run 0 churn-static
	run 0 markctl run --pin --seal main --forbid lock churn
}

test_the_seal_says_when_it_cannot_protect_a_fork() {
	local program

	for program in churn-sealing churn-static; do
		run 0 "$program" 47
		assert_equal "$stderr" ''
		run 0 "$program" 48
		[[ $stderr == 'markpool: fork() is not protected'* ]]
	done
}

test_no_fault_through_compaction_which_moves_locked_pages() {
	run 0 disturb seal compact 4
	assert_equal "$stdout" '0 0'
	run 0 disturb mlockall compact 4
	((${stdout#* } > 0))
}

test_only_a_late_mapping_faults() {
	check 3 script reserve=2048 map=16 seal touch map=16 touch
	assert_equal "$(sites fault checked '"\(.place.line) \(.count) \(.mapping[:17])"')" \
		"$(line_of steps/faults.c 'touched here') 16 anonymous mapping"
	assert_match "$stderr" 'LATE: 1 allocation and 16 page faults.*thread [0-9]+ "script"'
}

test_each_fault_is_labelled_and_the_total_is_the_kernels() {
	echo text >notes.txt
	check 3 script seal faults descend=400 read_file=notes.txt \
		map=1 touch fork end touch faults
	assert_equal "$(sites fault checked \
		'"\(.place.function) \(.count) \(.mapping | sub(" [(,].*|,.*"; ""))"')" \
		'step_descend 1 stack, step_read_file 1 file notes.txt, step_touch 2 anonymous mapping'
	assert_equal "$stdout" 4
	assert_match "$stderr" 'forked at script.c:[0-9]+ in make_child.*use posix_spawn'
}

test_pages_that_a_call_populates_have_a_stack_and_count_once() {
	local each='"\(.place.function) \(.count)"'

	check 3 script mlockall seal map=5 touch
	assert_equal "$(sites fault checked "$each")" 'step_map 5'
	check 137 script mlockall seal map=5 kill=9
	assert_equal "$(sites fault checked "$each")" 'step_map 5'
	check 3 --seal realtime:0 script mlockall \
		thread priority=10 map=5 end join
	assert_equal "$(sites fault checked "$each")" 'step_map 5'
	check 134 --forbid fault --late abort script mlockall seal map=5 say=after
	assert_equal "$stdout" ''
}

test_watching_cures_no_fault_and_pinning_does() {
	check_paused 3 script map=16 pause touch
	assert_match "$(sites fault checked)" 'fault step_touch 16'
	assert_match "$stderr" 'calls mark_seal\(\), or runs with --pin'
	check_paused 0 --pin script map=16 pause touch
}

test_stat_shows_what_markctl_has_pinned() {
	start --pin --seal main script say=ready await=go
	wait_until said ready
	assert_match "$(markctl stat)" 'script \([0-9]+\): sealed'
	touch go
	finish 0
}

test_the_record_takes_none_of_a_programs_locked_memory() {
	local kib

	kib=$(ulimit -l 65536; script mlockall pid await=never &
		sleep 1; awk '/^VmLck/ { print $2 }' "/proc/$!/status"; kill $!)
	run 0 limited $((${kib##*$'\n'} + 2048)) markctl run script mlockall
}

test_faults_in_a_last_system_call_are_found() {
	check 3 --forbid fault script seal map=9 populate quit
	assert_match "$stderr" 'LATE: 9 page faults'
	check 137 --forbid fault script seal map=9 populate kill=9
	assert_match "$stderr" 'LATE: 9 page faults'
}

test_a_childs_faults_are_watched_from_its_start() {
	check 3 --forbid fault script seal map=9 fork=inline touch end
	assert_match "$(sites fault checked)" 'fault step_touch 9'
}

test_a_pinned_daemon_is_clean() {
	check 0 --pin --seal main script daemon sleep=500
	assert_equal "$(query '.processes[1].pinned_bytes > 0')" true
}

test_an_inline_exec_is_seen_however_brief() {
	PROGRAM=$subjects/static check 125 --forbid alloc script run=inline seal
	assert_match "$stderr" '/static is statically linked'
}

test_abort_spares_an_allowed_fault() {
	echo step_touch >allow
	check 0 --forbid fault --late abort --allow allow script seal map=2 touch sleep=300
	check 134 --forbid fault --late abort --allow allow script seal descend=400 await=never
}

test_a_child_that_cannot_be_profiled_is_no_pass() {
	check 125 --profile script become=1000 fork end
	assert_match "$stderr" 'NOT CHECKED: .*no profile'
}

test_the_suggested_limit_covers_every_process() {
	local command=(markctl run --heap 6M --match script sh -c
		'script sleep=300 & script sleep=300 & script sleep=300; wait')

	run 125 limited 8192 "${command[@]}"
	[[ $stderr =~ processes\ together\ need\ \"ulimit\ -l\ ([0-9]+) ]]
	run 0 limited "${BASH_REMATCH[1]}" "${command[@]}"
}

test_a_second_seal_takes_in_new_mappings() {
	check 0 --forbid fault script seal map=16 seal touch
	check 3 --forbid fault --thread script script seal map=16 seal touch map=1 touch
	assert_match "$stderr" 'LATE: 1 page fault'
}

test_a_main_stack_with_a_size_is_held_whole() {
	local backend

	for backend in kernel user; do
		export MARK_BACKEND=$backend
		MARK_STACK=512K run 0 markctl run script seal faults descend=100 faults
		assert_equal "$stdout" 0
		MARK_STACK=2M run 0 markctl run script seal faults descend=400 faults
		assert_equal "$stdout" 0
	done
}

test_abort_stops_at_the_faulting_instruction() {
	check 134 --forbid fault --late abort script seal map=2 say=before touch say=after
	assert_equal "$stdout" before
	assert_equal "$(sites fault checked '"\(.place.function) \(.count)"')" 'step_touch 1'
}

test_the_checkers_own_faults_are_not_the_programs() {
	check 0 --late reuse --heap 8M --holders script seal leak=3000
	start --pin --seal manual --late abort script say=ready await=go
	wait_until said ready
	markctl seal "$job"
	touch go
	finish 0
}

test_only_selected_threads_faults_count() {
	check 0 --thread control --late abort script \
		thread name=control post=0 wait=1 end wait=0 seal map=3 touch post=1 join
	assert_equal "$(sites fault other-thread .count)" 3
}

test_shutdown_may_fault_and_blocking_fails_nothing() {
	start --late abort script seal catch=sigwait map=3 touch
	wait_until said ready
	wait_until grep -q '^State:.S' "/proc/$(pgrep -P "$job" -x script)/status"
	kill -TERM "$job"
	finish 0
	assert_equal "$(sites fault shutdown .count)" 3
	assert_match "$(sites block checked '.stack[].function')" step_catch
}

test_a_threads_teardown_may_fault() {
	check 0 --late abort script thread post=0 wait=1 exit_thread end wait=0 seal post=1 join
	assert_match "$(sites fault shutdown .count)" '[1-9]'
}

test_realtime_threads_are_checked_after_their_grace() {
	check 3 --pin --seal realtime:100ms --late fail script map=2 \
		thread priority=10 until_refused sleep=1000 discard touch priority=0 calloc=9 end \
		churn=10 join malloc=1
	assert_equal "$(sites alloc checked)" 'refused step_until_refused 1 1'
	assert_equal "$(sites fault checked)" 'fault step_discard 1 0, fault step_touch 2 0'
	assert_match "$stderr" 'SCHED_FIFO[ ,a-z]*10'
}

test_the_control_loop_is_caught_and_then_clean() {
	local unbuffered=(stdbuf -o0 markctl run --pin --seal main)

	run 3 "${unbuffered[@]}" "$build/Documentation/examples/control_loop"
	assert_match "$stderr" 'control_loop.c:20 in filter'
	run 0 "${unbuffered[@]}" "$build/Documentation/examples/control_loop_fixed"
	assert_match "$stderr" 'CLEAN: no allocation, page fault'
}

test_what_cannot_be_held_is_listed() {
	echo text >notes.txt
	check 0 script share_file=notes.txt seal
	assert_match "$stderr" 'seal does not hold: [^ ]*/notes.txt'
}

test_a_low_limit_is_named_with_a_cure_that_works() {
	local limit options

	for options in '8192 --heap=64M' '1024 --seal=main --pin'; do
		read -ra options <<<"$options"
		limit=${options[0]}
		run 125 limited "$limit" markctl run "${options[@]:1}" script say=ran
		assert_equal "$stdout" ''
		[[ $stderr =~ RLIMIT_MEMLOCK\ is\ [18]\ MiB.*ulimit\ -l\ ([0-9]+) ]]
		run 0 limited "${BASH_REMATCH[1]}" markctl run "${options[@]:1}" script say=ran
	done
}

# Before Linux 6.7 a few of the stacks may start in a huge page, which counts whole.
huge_stacks_kib() {
	if printf '%s\n' 6.7 "$(uname -r)" | sort -CV; then echo 0; else echo 6144; fi
}

test_threads_start_under_a_finite_limit() {
	local limit=$((81920 + $(huge_stacks_kib)))

	run 0 limited "$limit" markctl run --heap 64M script idlers=32 seal
	assert_match "$stderr" 'stacks: [0-9.]+ MiB of 257[0-9.]* MiB'
	run 0 limited "$limit" markctl run --heap 64M --thread script script \
		seal name=other idlers=32
}

test_an_ordinary_user_can_check_and_lock_all() {
	run 3 limited 8192 markctl run script seal map=2 touch malloc=10
	assert_match "$stderr" 'LATE: 2 allocations and 2 page faults'
	run 0 limited 8192 markctl run --seal 1000s script mlockall seal
}

test_privileged_programs_are_refused() {
	local programs=/run/scratch/seal.$$

	mkdir "$programs"
	install -m 4755 "$subjects/not-pie" "$programs/setuid"
	install "$subjects/not-pie" "$programs/setcap"
	setcap cap_net_raw+p "$programs/setcap"
	run 125 as_user markctl run "$programs/setuid"
	assert_match "$stderr" 'setuid is setuid'
	run 125 as_user markctl run sh -c "$programs/setcap; script seal"
	assert_match "$stderr" 'setcap has file capabilities'
	rm -r "$programs"
}

test_a_denied_device_is_named() {
	run 125 setpriv --reuid=nobody --regid=nogroup --clear-groups \
		markctl run script say=ran
	assert_equal "$stdout" ''
	assert_match "$stderr" 'no permission for /dev/markpool: join the group'
}

tap_main "$@"
