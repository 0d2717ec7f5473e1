#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The pprof format, as the pprof that comes with Go reads it.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# pprof EVENT OPTION...: sets $stdout, with single blanks. It must not complain.
pprof() {
	markctl show run --format pprof --event "$1" >profile.pb.gz
	run 0 env HOME="$PWD" go tool pprof "${@:2}" profile.pb.gz
	assert_equal "$stderr" ""
	stdout=$(tr -s ' ' <<<"$stdout")
}

test_cpu_time_is_at_the_achieved_rate() {
	craft_run
	pprof cpu -top
	assert_match "$stdout" "File: app"
	assert_match "$stdout" "1,000 samples at 960 Hz, 200 dropped"
	assert_match "$stdout" "729.17ms 70.00% 70.00% 729.17ms 70.00% Arm::update"
	assert_match "$stdout" "0 0% 100% 937.50ms 90.00% loop"
}

test_stacks_have_their_lines_and_threads() {
	craft_run
	pprof cpu -traces -lines -sample_index=samples -tagfocus=thread=controller
	assert_match "$stdout" "100 memset
 log_state src/log.c:17
 main src/main.cpp:99
 libc.so.6\+0x271d0
 _start"
	refute_match "$stdout" Arm
}

test_sample_has_the_name_that_its_thread_had_then() {
	craft_run '.version = 3 | .processes[0] += {roles: [{name: "pool"}],
		events: [{event: "alloc", count: 7, stack: "main", role: 1}]}'
	pprof alloc -tags
	assert_match "$stdout" '7.0 \( 100%\): pool'
}

test_a_mapping_holds_its_addresses() {
	craft_run
	pprof cpu -raw
	assert_match "$stdout" ' 0x27249 M=[0-9]+ libc.so.6'
	assert_match "$stdout" ': 0x0/0xffffffffffffffff/0x0 [^ ]*/libc.so.6'
}

test_every_event_opens() {
	craft_run
	pprof alloc -top -tagfocus=phase=checked -tagignore=action=free
	assert_match "$stdout" "accounting for 203,"
	pprof alloc -top -sample_index=space -unit=B
	assert_match "$stdout" "of 5520B total"
	pprof fault -tags
	assert_match "$stdout" "16.0 \( 100%\): anonymous mapping"
	pprof block -top
	assert_match "$stdout" "2000 100% clock_nanosleep"
	pprof held -top -unit=B
	assert_match "$stdout" "900000B 99.01% Arm::update"
}

test_large_profile_loses_nothing() {
	craft_run '.processes[0].events = [range(20000) |
		{event: "cpu", count: 3, stack: "main;f\(. % 100);g\(.)"}]'
	pprof cpu -top -sample_index=samples
	assert_match "$stdout" "of 60000 total"
}

test_names_stay_text() {
	craft_hostile_run
	pprof cpu -raw
	[[ $stdout == *"$harmless\\xff\\xc3"* ]]
}

tap_main "$@"
