#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Loops and missed deadlines, in saved runs, JSON and text.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# Never write this fixture anew: it stands for the files that users have kept.
test_run_saved_by_version_3_opens() {
	assert_equal "$(query "$here/fixtures/version-3.run" '[.deadline, (.loops[0] |
		.task.name, .place.line, .cycles, .length.p999_ns, .latency.buckets[1].count,
		.hot_spots[0].place.function, (.kept[0] | .overruns, .cpus[8].task.hidden,
		(.parts[0] | .cause, .other.name, .place.line, .other_place.line,
		.stack[0].function), .parts[1].depth, .parts[3].other, .timeline[2].start_ns))]')" \
		'["1ms","servo",83,1500,2210000,902,"Arm::update",3,true,"lock","logger",29,50,"pthread_mutex_lock",1,null,250000]'
}

test_run_saved_by_version_2_opens() {
	craft_run '.version = 2'
	assert_equal "$(query run '[.verdict, .loops, .processes[0].sites[0].count]')" '["late",[],200]'
}

# refused JQ_FILTER MESSAGE: that change to the first loop damages the file.
refused() {
	craft_loops ".loops[0] |= ($1)"
	run 125 markctl show run
	assert_equal "$stderr" "markctl: run: the saved run is damaged: $2"
}

test_damaged_loops_are_refused() {
	local absent='a loop names stack 999, which is not there'

	refused '.stack = 999' "$absent"
	refused '.hot_spots[1].stack = 999' "$absent"
	refused '.kept[0].cpus[1].other_stack = 999' "$absent"
	refused '.kept[1].lead = 3' '"lead" names no part'
	refused '.kept[0].parts[1].depth = 2' 'a part is nested in no other'
	refused '.kept[0].timeline[0].depth = 65' '"depth" has a wrong value'
	refused '.kept[0].parts[0].cause = "gremlins"' '"cause" has a wrong value'
	refused '.kept[0].parts = 1' '"parts" has a wrong value'
	refused '.overruns = 1e19' 'the counts are too large'
}

export TZ=UTC
no_events='.processes[0].events = []'
met="$no_events"' | .loops[0] |= (.overruns = 0 | .deadline_ns = 5000000 | .kept[].overruns = 0)'

test_overruns_lead_the_summary() {
	craft_loops "$no_events | .processes[0].hz = 0"
	markctl show run | diff -u "$here/fixtures/servo.txt" -
}

# first_line JQ_FILTER
first_line() {
	craft_loops "$1"
	markctl show run | sed -n 1p
}

test_verdict_counts_missed_deadlines() {
	assert_equal "$(first_line '.processes[0].events |= .[:1]')" \
		"markctl: LATE: 6 missed deadlines and 3 allocations after the seal"
	assert_match "$(markctl show run)" "Long computation.*Other findings:.*log.c:17"
	assert_match "$(first_line .)" "LATE: 6 missed deadlines, 203 allocations, 200 frees and 16"
	assert_equal "$(first_line "$met")" \
		"markctl: CLEAN: no missed deadline, and no allocation or page fault after the seal"
	assert_match "$(markctl show run)" "always met.*the longest began at 2027-01-02 03:12:45.123456 and took 2,500 us, 2,400 us of it waiting for a lock"
	refute_match "$(first_line "$met | .loops[0].deadline_ns = 0")" deadline
}

test_wall_clock_is_local() {
	craft_loops
	assert_match "$(TZ=JST-9 markctl show run)" "began at 2027-01-02 12:12:45.123456"
}

# explains JQ_FILTER REGEX: the sentence, after that change to the inversion's parts.
explains() {
	craft_loops ".loops[0].kept[0].parts |= ($1)"
	assert_match "$(query run '.loops[0].kept[0].summary')" "$2"
}

test_each_cause_has_its_cure() {
	local alone='.[:1] | .[0]'

	explains "$alone.cause = \"throttled\"" '^Throttled: .*sched_rt_runtime_us'
	explains "$alone += {cause: \"throttled\", task: {policy: \"SCHED_DEADLINE\"}}" 'SCHED_DEADLINE runtime'
	explains "$alone += {cause: \"throttled\", task: logger}" 'cpu\.max'
	explains "$alone += {cause: \"faults\", count: 9}" '^Page faults: .* 9 page faults, the first at main.cpp:29.*mlockall'
	explains "$alone += {cause: \"interrupts\", what: \"eth0\"}" '^Interrupts: .*\(eth0\).*smp_affinity'
	explains "$alone += {cause: \"blocked\", what: \"fsync\", other: null}" '^Blocked: .*in fsync at main.cpp:29.*move that call'
	explains "$alone += {cause: \"woken-late\", other: idle}" '^Woken late: .*cpu_dma_latency'
	explains "$alone += {cause: \"woken-late\", other: hog}" 'behind "hog".*higher priority'
	explains "$alone += {cause: \"woken-late\", other: logger}" 'slow to preempt'
	explains "$alone += {cause: \"preempted\", task: logger, other: {hidden: true}}" "by another user's task; give it a real-time policy"
	explains "$alone.cause = \"stopped\"" '^Stopped: .*SIGSTOP'
	explains "$alone.cause = \"off-cpu\"" '^Off the CPU: .*load the module'
	explains "$alone.cause = \"unknown\"" '^Cause unknown: .*events were lost'
	explains '[]' 'only its length was recorded'
}

test_inheritance_is_advised_only_where_it_would_help() {
	explains '.[1].other = hog' '^Lock contention: .*by "hog".*run the holder on another CPU'
	explains 'del(.[1])' '^Lock contention: .*which computed for 300 us; hold the lock for less time'
	explains '.[1] += {cause: "blocked", what: "write", other: null}' 'which slept for 2.1 ms in write.*do not sleep with the lock held'
	explains '.[0].cause = "blocked"' '^Priority inversion: .*raise the priority of the thread that it waits for'
	explains '.[0].in_kernel = true' '^Priority inversion: .*lock in the kernel.*PREEMPT_RT'
	# Two tasks that kept the holder from running outweigh what it computed.
	explains '[.[0], .[2], (.[1], .[1] | .ns = 200000)]' '^Priority inversion: .*PTHREAD_PRIO_INHERIT'
}

test_lead_need_not_be_the_longest_part() {
	craft_loops '.loops[0].kept[0].lead = 5'
	assert_match "$(query run '.loops[0].kept[0].summary')" '^Interrupts: '
	craft_loops '.loops[0].kept[0].lead = 2'
	assert_match "$(query run '.loops[0].kept[0].summary')" '^Lock contention: .*waited 2.4 ms.*which computed'
}

test_summary_says_what_it_does_not_know() {
	craft_loops '.processes[0] += {events: [], hz: 0} | .loops[0] |= (.merged = 2 | .kept[2].hot_spots = [])'
	run 0 markctl show run
	assert_match "$stdout" "no sample shows where it computed; --profile takes more"
	assert_match "$stdout" "2 cycles took over a period"
	refute_match "$stdout" "without the module"
	craft_loops '.loops[0].by_module = false'
	assert_match "$(markctl show run)" "without the module, which would add who preempted it"
}

test_deadline_that_is_never_met_may_be_meant_for_others() {
	local second='.loops += [.loops[0] | .cycles = 6]'

	craft_loops "$second"
	assert_equal "$(markctl show run | grep -B1 THREAD=TIME | grep -o '6 of .* cycles')" "6 of 6 cycles"
	craft_loops "$second | .deadline = \"servo=1ms\""
	refute_match "$(markctl show run)" THREAD=TIME
}

test_many_loops_and_parts_stay_short() {
	craft_loops "$no_events"' | .loops[0].kept[1].parts += [range(9) | tick] | .loops = [limit(30; .loops[0] | repeat(.))]'
	run 0 markctl show run
	assert_match "$stdout" "28 us  in 7 shorter parts.*and 78 more causes.*and 26 more"
	(($(wc -l <<<"$stdout") < 160))
	assert_equal "$(markctl show run --event cycle | grep -c '^  Priority inversion')" 30
}

test_event_cycle_has_the_stacks_of_both_threads() {
	craft_loops
	assert_match "$(markctl show run --event cycle)" "pthread_mutex_lock .*> publish  main.cpp:29.*and logger, as it ended the wait:
 *pthread_mutex_unlock .*> flush_log  log.c:50"
	assert_equal "$(query run '[.processes[0].sites, (.loops | length)]' --event cycle)" '[[],1]'
	run 125 markctl show run --event cycle --format svg
	assert_match "$stderr" "svg cannot show cycles"
	craft_run
	run 125 markctl show run --event cycle
	assert_match "$stderr" "no record of cycles: use 'markctl run --deadline'"
}

tap_main "$@"
