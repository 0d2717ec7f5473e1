#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl show --format trace: its tracks, and the rules of Perfetto's importer.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# traced JQ_FILTER: of the events of "run".
traced() {
	markctl show run --format trace | jq -cr ".traceEvents | $1"
}

# slices TID: their names, starts since the fourth second began, and lengths.
slices() {
	traced "map(select(.ph == \"X\" and .tid == $1) | \"\(.name) \(.ts - 3e6)+\(.dur + 0)\") | join(\"; \")"
}

test_each_cycle_has_its_threads_and_cpus() {
	craft_loops
	assert_equal "$(TZ=UTC traced '.[] | select(.ph == "M" and .pid == 1).args.name')" \
		'servo, Priority inversion: 2,500 us at 2027-01-02 03:12:45.123456
cycle
101 "servo" (SCHED_FIFO 80)
103 "logger" (SCHED_OTHER)
104 "camera" (SCHED_FIFO 50)
CPU 0
CPU 1'
	assert_equal "$(traced 'map(select(.name == "process_name")) | length')" 3
	assert_equal "$(slices 1)" "Priority inversion 200+2500; past the deadline 1200+1500"
	assert_equal "$(slices 2)" "waiting to run 200+10; computing 210+40; waiting for a lock held by logger 250+2400; computing 2650+50; interrupt: timer 2670+4"
	assert_equal "$(slices 3)" "computing 0+210; computing 250+100; preempted by camera 350+2100; computing 2450+200"
	assert_equal "$(slices 6)" "another user's task 0+900; idle 900+2000"
	assert_equal "$(traced 'first(.[] | select(.cat == "lock")).args | [.stack[1], .other_stack[1]]')" \
		'["publish  main.cpp:29","flush_log  log.c:50"]'
}

# Perfetto drops a slice that starts within another and outlasts it. Its older
# versions truncate the start and the length to nanoseconds, each by itself.
# shellcheck disable=SC2016 # the variables are jq's
test_slices_nest_after_days_and_in_a_wrong_record() {
	craft_loops '.loops[0].kept[0] |= (.view_start_ns += 86400e9 * 30 | .start_ns += 86400e9 * 30 |
		.timeline[1].ns += 5000 |
		.cpus += [range(300) as $it | computing(hog; 0) + {cpu: 2, start_ns: ($it * 1001), ns: 1001}])'
	assert_equal "$(traced 'map(select(.ph == "X") | .from = (.ts * 1000 | floor) | .to = .from + (.dur * 1000 | floor)) |
		[length > 600, ([group_by(.tid)[] | .[] as $a | .[] |
			select($a.from < .from and .from < $a.to and $a.to < .to)] | length)]')" '[true,0]'
}

test_names_stay_text() {
	craft_hostile_loops
	assert_equal "$(traced '.[2:] | first(.[] | select(.ph == "M")).args.name')" \
		"101 \"$harmless\" ($harmless 80)"
}

test_needs_cycles() {
	craft_run
	run 125 markctl show run --format trace
	assert_match "$stderr" "no record of cycles"
	run 125 markctl show run --format trace --event alloc
	assert_match "$stderr" "shows only cycles"
}

tap_main "$@"
