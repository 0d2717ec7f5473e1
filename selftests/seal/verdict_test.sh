#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A pass is true, and so is a failure. None of this needs a privilege.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_the_verdict_says_what_was_checked_where_and_for_how_long() {
	check 0 --seal main --thread servo script thread name=servo sleep=50 end join
	assert_match "$stderr" 'CLEAN: no allocation or lock after the seal on the checked threads
markctl: checked heap calls and locks on 1 thread: [0-9]+ "servo" \(SCHED_OTHER\) for [0-9.]+ m?s'
	assert_equal "$(query '.processes[0].roles[0].checked_ns > 40e6')" true
	refute_match "$stderr" 'with markctl.s --pin'
	check 0 --pin --seal main script
	assert_match "$stderr" "CLEAN: .*, when run with markctl's --pin"
}

test_a_signal_that_is_survived_excuses_nothing() {
	local signal

	for signal in 2 15; do
		check 3 --seal main --shutdown 100ms script survive "kill=$signal" \
			calloc=10 sleep=200
		assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
		check 0 --seal main --shutdown 100s script survive "kill=$signal" calloc=10
	done
}

test_a_signal_that_is_survived_excuses_no_child_and_no_former_program() {
	local options=(--seal main --shutdown 300ms --forbid alloc --match script)

	check 3 "${options[@]}" script survive kill=2 fork calloc=10 end sleep=500
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
	check 0 --seal main --shutdown 100s script survive kill=2 fork calloc=10 end
	printf '#!/bin/sh\nexec script sleep=500\n' >again
	chmod +x again
	check 3 "${options[@]}" script survive kill=15 calloc=10 exec=./again
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_the_exit_of_a_child_of_vfork_is_not_its_parents() {
	check 3 --seal main --forbid alloc script confine=any vfork_in_vain calloc=10
	assert_match "$(sites alloc checked)" 'step_calloc 1 10'
}

test_a_clock_of_the_programs_own_moves_no_seal() {
	echo 'int clock_gettime(int id, long *t) { t[0] = 1; return t[1] = 0; }' |
		cc -shared -fPIC -w -x c - -o clock.so
	# shellcheck disable=SC2016
	check 3 --seal 50ms --forbid alloc --match script \
		sh -c 'LD_PRELOAD=$LD_PRELOAD:./clock.so exec "$@"' sh \
		script malloc=1 sleep=300 calloc=10
	assert_match "$(sites alloc checked)" 'step_calloc 1 10'
}

test_a_time_namespace_moves_no_seal() {
	local shifted=(unshare --user --map-root-user --time --monotonic=9000 --fork)
	local options=(--seal 500ms --forbid alloc --match script)
	local steps=(script malloc=1 sleep=700 calloc=10)

	check 3 "${options[@]}" "${shifted[@]}" "${steps[@]}"
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
	run 3 "${shifted[@]}" markctl run -o run "${options[@]}" "${steps[@]}"
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_a_child_is_checked_whichever_thread_forks_it() {
	check 3 --seal realtime:50ms --forbid alloc script thread ask sleep=400 end \
		sleep=200 fork calloc=10 end join
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_a_real_time_thread_that_has_no_slot_is_no_pass() {
	check 125 --seal realtime:50ms --forbid fault script hidden_thread ask sleep=600
	assert_match "$stderr" 'not made through pthread_create'
}

test_a_pin_that_comes_late_is_no_pass() {
	start --seal 500ms --pin --forbid fault script map=4 say=ready await=go touch say=done
	wait_until said ready
	kill -STOP "$job"
	sleep 1
	touch go
	wait_until said "done"
	kill -CONT "$job"
	finish 125
	assert_match "$stderr" 'kept from pinning'
}

test_only_the_last_signal_begins_shutdown() {
	check 3 --seal main --shutdown 1s script survive kill=2 calloc=10 sleep=1100 \
		kill=15 malloc=20
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
	assert_equal "$(sites alloc shutdown)" 'alloc step_malloc 1 20'
}

test_events_that_a_survived_signal_had_no_room_for_count() {
	echo branch >allow
	check 3 --seal main --shutdown 500ms --allow allow script survive kill=2 \
		stacks=13 calloc=10 sleep=600
	assert_equal "$(query '.processes[0].dropped.alloc')" 1
}

test_a_child_is_checked_however_it_is_made_and_sealed() {
	local way when

	for way in fork fork=_Fork fork=clone fork=syscall fork=inline; do
		for when in main 10ms realtime:0; do
			check 3 --seal "$when" script ask sleep=30 "$way" calloc=10 end
			assert_equal "$(query '[.processes[] | [.sites[] |
				select(.phase == "checked").place.function]]')" \
				'[[],["step_calloc"]]'
		done
	done
}

test_a_child_is_checked_until_it_execs() {
	check 3 script seal fork calloc=10 "exec=$subjects/not-pie" end
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_a_daemon_of_a_sealed_process_is_checked() {
	check 3 script seal daemon sleep=20 calloc=10
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_more_children_than_slots_are_all_checked() {
	local steps=()

	for _ in {1..1100}; do
		steps+=(fork calloc=1 end)
	done
	check 3 script seal "${steps[@]}"
	assert_match "$stderr" 'step_calloc: 1,100 allocations.* and 1,099 more processes'
}

test_siblings_that_load_different_plugins_keep_their_names() {
	cp "$subjects/plugin.so" one.so
	cp "$subjects/plugin.so" two.so
	check 3 script dlopen=libstdc++.so.6 seal fork dlopen=./one.so end \
		fork dlopen=./two.so end
	assert_equal "$(sites alloc checked 'select(.bytes == 41).place.object |
		sub(".*/"; "")')" 'one.so, two.so'
}

test_a_request_for_priority_counts_even_if_it_is_refused() {
	local way

	for way in pthread setscheduler setattr; do
		run 3 unprivileged markctl run --seal realtime:0 script malloc=1 \
			"ask=$way" calloc=10
		assert_match "$stderr" 'LATE: 1 allocation.*step_calloc'
	done
	run 3 unprivileged markctl run --seal realtime:0 script realtime_thread
	assert_match "$stderr" allocate_once
}

test_a_thread_is_checked_until_it_gives_the_policy_up() {
	check 3 --seal realtime:0 script ask calloc=10 priority=0 malloc=1
	assert_equal "$(sites alloc checked)" 'alloc step_calloc 1 10'
}

test_a_thread_that_ends_in_its_grace_with_findings_is_no_pass() {
	local steady=(thread ask sleep=400 end join)

	check 125 --seal realtime:300ms script "${steady[@]}" \
		thread name=move ask calloc=10 end join
	assert_match "$stderr" 'NOT CHECKED: thread "move" .* ended within its grace'
	check 0 --seal realtime:300ms script "${steady[@]}" thread ask end join
	echo step_calloc >allow
	check 0 --seal realtime:300ms --allow allow script "${steady[@]}" \
		thread ask calloc=10 end join
}

test_warm_up_is_excused_for_a_thread_that_outlives_it() {
	check 0 --seal realtime:300ms script ask calloc=10 sleep=400
	assert_equal "$(sites alloc warm-up)" 'alloc step_calloc 1 10'
}

test_a_seal_comes_on_time_while_markctl_is_stopped() {
	start --seal 500ms script say=ready sleep=600 calloc=10 say=done await=go
	wait_until said ready
	kill -STOP "$job"
	wait_until said "done"
	kill -CONT "$job"
	touch go
	finish 3
}

test_a_thread_that_libc_makes_is_checked() {
	check 3 --seal main --thread timer script timer_thread
	assert_equal "$(sites alloc checked)" 'alloc on_timer 1 33'
}

test_each_pattern_must_match() {
	check 125 --seal main --thread script --thread 'mvo*' script
	assert_match "$stderr" 'NOT CHECKED: no thread .* matched --thread mvo\*'
	check 125 --seal main --match script --match scirpt script
	assert_match "$stderr" 'NOT CHECKED: no program matched --match scirpt'
}

test_a_thread_has_the_name_that_it_had_at_the_event() {
	check 3 --seal main script name=first calloc=10 name=second calloc=10 \
		malloc=1 name=third
	assert_match "$stderr" 'step_calloc: 2 .*"first" \(SCHED_OTHER\), [0-9]+ "second"'
	assert_match "$stderr" 'step_malloc: 1[^"]*"second"'
}

test_memory_from_the_kernel_is_an_allocation() {
	check 3 --seal main script map=2 sbrk=100
	assert_equal "$(sites alloc checked .place.function)" 'step_map, step_sbrk'
}

test_a_deeply_bound_plugin_is_seen() {
	check 3 script seal "deepbind=$subjects/plugin.so"
	assert_match "$(sites alloc checked .bytes)" '\b41\b'
}

test_jemalloc_stays_and_all_its_entry_points_are_seen() {
	check 3 --seal main jemalloc-entries
	assert_equal "$(sites alloc checked '"\(.action) \(.place.function) \(.bytes)"')" \
		'alloc main 11, alloc main 22, alloc main 33, free main 0, free main 0'
}

test_the_pool_serves_both_of_jemallocs_families() {
	check 3 --pin --seal main jemalloc-entries mix
	assert_match "$stderr" 'LATE: 3 allocations and 3 frees'
	assert_equal "$(sites alloc checked .place.function | tr -d ' ' | tr , '\n' | sort -u)" mix
}

test_the_pool_serves_every_form_of_another_allocators_new() {
	local allocator

	for allocator in libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
		check 3 --pin --seal main --match operators \
			sh -c "LD_PRELOAD=\$LD_PRELOAD:$allocator operators && echo sound"
		assert_equal "$stdout" sound
		assert_match "$stderr" 'LATE: 8 allocations and 8 frees'
		# A program that is not checked has the pool too.
		check 0 --pin --seal main --match script \
			sh -c "LD_PRELOAD=\$LD_PRELOAD:$allocator operators && echo sound; script"
		assert_equal "$stdout" sound
	done
}

test_the_pool_refuses_a_program_whose_blocks_would_cross() {
	local function

	for function in mi_malloc tc_malloc; do
		check 3 --seal main "calls-$function"
		assert_match "$stderr" 'LATE: 1 allocation and 1 free'
		check 125 --pin --seal main "calls-$function"
		assert_equal "$stdout" ''
		assert_match "$stderr" "NOT CHECKED: .*it calls $function\(\).*without --pin"
	done
}

test_python_is_checked_through_malloc_or_not_at_all() {
	local code='import os, time; time.sleep(2); x = [str(i) for i in range(99)]; os._exit(0)'

	check 3 --seal 1500ms /usr/bin/python3 -c "$code"
	check 125 --seal 1500ms /usr/bin/python3 -I -c "${code/99/0}"
	assert_match "$stderr" 'NOT CHECKED: .*Python uses its own allocator'
}

test_faults_are_counted_if_they_are_forbidden() {
	local ending

	for ending in say=bye quit; do
		check 3 --forbid fault script seal map=50 touch "$ending"
		assert_match "$stderr" 'LATE: 50 page faults.*not forbidden: 1 allocation'
	done
	check 3 --forbid fault script thread wait=0 touch end seal map=50 post=0 join
	assert_match "$stderr" 'LATE: 5. page faults'
	check 0 --forbid fault script map=50 seal touch
	assert_match "$stderr" 'CLEAN: no page fault'
}

test_faults_that_pinning_would_cure_say_so() {
	check_paused 3 --forbid fault script map=50 pause touch
	assert_match "$stderr" 'calls mark_seal\(\), or runs with --pin'
	check_paused 0 --forbid fault --pin script map=50 pause touch
}

test_faults_without_a_stack_can_be_allowed() {
	echo 'fault: [no stack]' >allow
	check_paused 0 --forbid all --allow allow script map=50 pause touch
	assert_match "$stderr" 'hidden by --allow: 5. page faults'
	check 3 --forbid all --allow allow script seal malloc=1
}

test_no_pin_leaves_a_mapping_out() {
	echo text >table.dat
	check_paused 0 --no-pin '*.dat' --pin script read_file=table.dat pause
	assert_match "$stderr" 'seal does not hold: [^ ]*/table.dat'
}

test_allowed_sites_never_fill_the_record() {
	echo branch >allow
	check 3 --seal main --allow allow script stacks=16 calloc=10
	assert_equal "$(sites alloc checked) $(query '.processes[0].dropped.alloc')" \
		'alloc step_calloc 1 10 0'
}

test_threads_that_come_and_go_never_fill_it() {
	local count=$((${MARK_STRESS:-0} ? 100000 : 10000))

	printf '%s\n' allocate_once step_requests >allow
	check 0 --seal main --allow allow script "requests=$count"
	check 3 --seal main --thread control script "requests=$count" \
		name=control calloc=10
	check 3 --seal main script "requests=$count"
	assert_equal "$(query '.processes[0].dropped.alloc')" 0
}

test_large_programs_pass_with_everything_allowed() {
	echo '*' >allow
	check 0 --seal main --allow allow cc -O2 -S -o out.s -D_GNU_SOURCE \
		-I"$top/lib/include" -I"$top/lib" "$top/lib/core/units.c"
	assert_match "$stderr" 'CLEAN: .* but for those allowed'
}

test_the_policies_spare_what_is_allowed() {
	local policy pattern

	for policy in abort fail; do
		# The second is inlined, so only markctl can tell.
		for pattern in 'step_*' take_step; do
			echo "$pattern" >allow
			check 0 --seal main --late "$policy" --allow allow script malloc=1 free
			assert_match "$(sites alloc allowed)" '^alloc step_malloc 1 1, free'
		done
	done
	echo step_calloc >allow
	check 134 --seal main --late abort --allow allow script calloc=1 malloc=1
}

test_a_programs_own_policy_holds_unless_the_verdict_says_so() {
	LD_PRELOAD=$build/libmark-malloc.so check 3 script seal refused=10
	assert_equal "$(sites alloc checked)" 'refused step_refused 1 10'
	LD_PRELOAD=$build/libmark-malloc.so check 3 --late report script seal malloc=10
	assert_match "$stderr" "LATE: .*; --late report took the place of its own seal's"
}

test_plugins_keep_their_names_whatever_becomes_of_the_file() {
	local steps

	for steps in 'dlopen=./gone.so unlink=gone.so' 'dlopen=./gone.so chdir=/' \
		'load_hidden=gone.so unlink=gone.so'; do
		cp "$subjects/plugin.so" gone.so
		read -ra steps <<<"$steps"
		check 3 script dlopen=libstdc++.so.6 seal "${steps[@]}"
		assert_match "$(sites alloc checked 'select(.bytes == 41).place.file')" plugin.cpp
	done
}

test_for_ends_the_command_and_gives_the_verdicts_status() {
	check 0 --seal main --for 200ms script await=never
	refute_match "$stderr" 'ended by signal'
	check 3 --seal main --for 500ms --match script sh -c 'script malloc=1 await=never; :'
	check 0 --seal main --for 500ms --shutdown 100ms script survive await=never
	assert_match "$stderr" 'did not end within --shutdown'
	check 7 --for 100s script exit=7
}

test_for_hides_no_failure_that_came_before_it() {
	check 7 --seal main --for 2s --match script sh -c 'script await=never & exit 7'
}

tap_main "$@"
