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

tap_main "$@"
