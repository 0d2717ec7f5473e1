#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The verdict, the exit status, and what the summary puts first.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

nothing_late='.processes[0].events |= map(select(.phase or .event == "block"))'

# expect_verdict JQ_FILTER FIRST_LINE VERDICT_AND_STATUS
expect_verdict() {
	craft_run "$1"
	run 0 markctl show run
	assert_equal "${stdout%%$'\n'*}" "markctl: $2"
	assert_equal "$(query run '"\(.verdict) \(.exit_status)"')" "$3"
}

test_verdict_then_worst_site_then_the_rest() {
	craft_run
	markctl show run | diff -u "$here/fixtures/controller.txt" -
}

test_late_events_give_status_3() {
	expect_verdict . \
		"LATE: 203 allocations, 200 frees and 16 page faults after the seal" "late 3"
}

test_shutdown_other_threads_and_blocking_fail_no_run() {
	expect_verdict "$nothing_late" \
		"CLEAN: no allocation or page fault after the seal on the checked threads" "clean 0"
	assert_match "$stdout" "in shutdown: 7 allocations, most at log.c:17"
}

test_clean_claims_only_what_was_checked() {
	local none='.processes[0].events = []'

	expect_verdict "$none" "CLEAN: no allocation or page fault after the seal" "clean 0"
	expect_verdict "$none | .processes[0] += {module: false, unwatched_faults: 9}" \
		"CLEAN: no allocation after the seal" "clean 0"
	assert_match "$stdout" "only counted: 9 page faults"
	expect_verdict "$none | .late = \"reuse\"" \
		"CLEAN: no heap growth or page fault after the seal" "clean 0"
	expect_verdict '.processes[0].events[].phase = "allowed"' \
		"CLEAN: no allocation or page fault after the seal, but for those allowed" "clean 0"
}

test_dropped_events_fail_the_run() {
	expect_verdict "$nothing_late | .processes[0].dropped.alloc = 1" \
		"LATE: 1 allocation after the seal" "late 3"
	assert_match "$stdout" "dropped, as the record was full: 1 allocation"
}

test_refusal_never_passes() {
	expect_verdict "$nothing_late | .refusals = [\"app is static\"]" \
		"NOT CHECKED: app is static" "not-checked 125"
}

test_unsealed_run_is_not_called_clean() {
	expect_verdict '.seal = null | .processes[0] += {sealed: false, events: []}' \
		"NOT SEALED: nothing was checked; --seal says when to start" "not-sealed 0"
}

test_failure_of_the_command_keeps_its_status() {
	craft_run '.exit_code = 7'
	assert_equal "$(query run .exit_status)" 7
	assert_match "$(markctl show run | sed -n 2p)" "failed with status 7"
	craft_run '.signal = 9'
	assert_equal "$(query run .exit_status)" 137
	assert_match "$(markctl show run | sed -n 2p)" "signal 9 \(Killed\)"
}

test_one_verdict_covers_all_processes() {
	expect_verdict '.processes = [{pid: 99, name: "launcher", sealed: true}] + .processes' \
		"LATE: 203 allocations, 200 frees and 16 page faults after the seal" "late 3"
	assert_match "$stdout" "SCHED_RR 10\), in controller \(100\)"
}

test_lock_in_two_processes_names_a_thread_of_the_first() {
	craft_run 'def process(pid; count; names): {pid: pid, name: "worker", sealed: true,
			roles: (names | map({tid: pid, name: .})),
			events: [{event: "lock", count: count, context: "realtime", stack: "start;log",
				other_stack: "start;main", other_role: (names | length)}]};
		. + {version: 3, forbid: "lock",
			processes: [process(1; 2; ["logger"]), process(2; 9; [range(500) | "t\(.)"])]}'
	run 0 markctl show run
	assert_match "$stdout" 'also taken at main.cpp:99 in main, by thread 1 "logger"'
}

test_thread_that_was_checked_in_two_roles_counts_once() {
	craft_run '.processes[0].roles = [{tid: 101, name: "old", checks: 1}, {tid: 101, name: "new", checks: 1}]'
	assert_match "$(markctl show run | sed -n 2p)" ' on 1 thread: '
}

test_full_heap_names_the_request_and_the_holder() {
	craft_run '.processes[0] += {full_count: 2, full_request_bytes: 65536,
		full_free_bytes: 3072, full_largest_bytes: 1024,
		full_stack: "start;main;log;strdup;malloc"}'
	run 0 markctl show run
	assert_match "$stdout" "had 2 requests refused
  the first: 64 KiB, by log.c:17 in log_state
  free then: 3 KiB in all, largest block 1 KiB
  held by arm.cpp:42 in Arm::update: 2 live blocks \(879 KiB\)"
	assert_match "$stdout" "try --heap 1.5M"
}

test_own_frame_is_the_library_where_the_program_has_none() {
	craft_run '.frames.synth = {function: "mix", object: "/usr/lib/libsynth.so.3", offset: 4660} |
		.processes[0].events = [{event: "alloc", count: 1,
			stack: "start;libc;synth;new;malloc"}]'
	assert_match "$(markctl show run)" "libsynth.so.3\+0x1234 in mix: 1 allocation
      calls operator new"
}

test_paths_inside_one_library_call_are_one_entry() {
	craft_run '.processes[0].events = ([["log;strdup", 1], ["log;strdup;memset", 5], ["log;new", 2]] |
		map({event: "alloc", count: .[1], stack: "start;main;\(.[0]);malloc"}))'
	assert_equal "$(markctl show run | grep -E 'log_state|calls')" \
		"  log.c:17 in log_state: 6 allocations
      calls strdup > memset
  log.c:17 in log_state: 2 allocations
      calls operator new"
	assert_equal "$(query run '[.processes[0].sites[].count]')" "[5,2,1]"
}

test_stacks_that_were_cut_short_say_so() {
	craft_run '.frames.cut = {function: "[cut short]", object: null} |
		.processes[0].events = [
		{event: "alloc", count: 3, stack: "cut;log;malloc"},
		{event: "alloc", count: 2, stack: "cut;main;update;malloc"},
		{event: "alloc", count: 1, stack: "start;main;loop;malloc"},
		{event: "cpu", count: 7, stack: "cut;log"},
		{event: "cpu", count: 9, stack: "start;main;log"}]'
	run 0 markctl show run
	assert_equal "$(grep ' from  ' <<<"$stdout")" "      from  [cut short]
      from  main (main.cpp:99) < [cut short]
      from  main (main.cpp:99)"
	assert_match "$stdout" "the stack was cut short in 7 samples"
}

test_many_sites_stay_short_and_the_worst_leads() {
	craft_run '.processes[0].events = [range(1; 501) |
		{event: "alloc", count: ., stack: "start;site\(.);malloc"}]'
	run 0 markctl show run
	assert_match "$(sed -n 3p <<<"$stdout")" "in site500: 500 allocations"
	assert_match "$stdout" "and 480 more"
	(($(wc -l <<<"$stdout") < 60))
	assert_equal "$(markctl show run --event alloc --top 0 | grep -c ' > ')" 500
}

test_template_arguments_are_left_out_but_operators_kept() {
	craft_run '.processes[0].events = [{event: "alloc", count: 1, stack:
		"Map<int, Set<char> >::operator<<;Ptr<T>::operator->;<lambda>;operator< <T>"}]'
	assert_equal "$(markctl show run --event alloc | sed -n '4,$s/^[ >]*\(.*\)  .*/\1/p')" \
		"operator< <...>
<lambda>
Ptr<...>::operator->
Map<...>::operator<<"
	craft_run '.processes[0].events = [{event: "alloc", count: 1, stack:
		"Set<linear_operator<int> >::add;operator==<A<T> >;operator><T>;Box<fn() -> u8>::call"}]'
	assert_equal "$(markctl show run --event alloc | sed -n '4,$s/^[ >]*\(.*\)  .*/\1/p')" \
		"Box<...>::call
operator><...>
operator==<...>
Set<...>::add"
}

test_colour_is_for_terminals_alone() {
	craft_run
	assert_match "$(NO_COLOR='' TERM=xterm script -qc 'markctl show run' /dev/null)" $'\e\\[1;31mLATE'
	refute_match "$(NO_COLOR=1 TERM=xterm script -qc 'markctl show run' /dev/null)" $'\e'
}

tap_main "$@"
