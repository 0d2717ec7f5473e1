#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl show: text, JSON and folded stacks, and what it refuses.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

outer='_start;libc.so.6+0x271d0;main'

# Never write this fixture anew: it stands for the files that users have kept.
test_run_saved_by_version_1_opens() {
	local file=$here/fixtures/version-1.run

	assert_equal "$(query "$file" '[.verdict, .command, (.processes[0] |
		.heap_bytes, .peak_bytes, .samples, .threads[1].name, .pools[0].size,
		(.sites[0] | .count, .bytes, .first_ns, .place.file, .place.line),
		.sites[1].mapping, .sites[3].action, .sites[-1].phase)]')" \
		'["late","./controller --rate 1000",8388608,1048576,1000,"servo",8388608,200,5200,2010000000,"src/arm.cpp",42,"anonymous mapping (64 KiB)","free","other-thread"]'
}

test_each_version_of_a_run_means_the_same() {
	local version format

	for version in 1 2 3; do
		craft_run ".version = $version"
		for format in text json folded junit sarif allow; do
			markctl show run --format "$format" >>"reports-$version"
		done
	done
	grep -q LATE reports-1
	cmp reports-1 reports-2
	cmp reports-1 reports-3
}

test_folded_stacks_merge_the_addresses_of_a_function() {
	craft_run
	assert_equal "$(markctl show run --format folded)" "$outer;log_state;memset 100
$outer;loop;Arm::update 700
$outer;loop;log_state;memset 200"
}

test_folded_stacks_serve_every_event() {
	craft_run
	assert_equal "$(markctl show run --format folded --event fault)" "$outer;loop;log_state;memset 16"
	assert_equal "$(markctl show run --format folded --event block)" "$outer;loop;clock_nanosleep 2000"
	assert_match "$(markctl show run --format folded --event held)" "operator new 900000"
	assert_equal "$(markctl show run --format folded --event alloc | grep '^\[')" \
		"[other-thread];[no stack] 1200
[shutdown];$outer;log_state;strdup 7"
}

test_processes_head_their_stacks() {
	craft_run '.processes += [{name: "helper", events: [{event: "cpu", count: 5, stack: "start;libc;main"}]}]'
	run 0 markctl show run --format folded
	assert_match "$stdout" '^\[controller\];_start;'
	assert_equal "${stdout##*$'\n'}" "[helper];$outer 5"
}

test_recursion_counts_a_stack_once() {
	craft_run '.processes[0].events = [{event: "cpu", count: 3, stack: "a;b;a;b;a"},
		{event: "cpu", count: 4, stack: "a;b"}, {event: "cpu", count: 2, stack: "c;b;b"}]'
	assert_equal "$(query run '.functions | map([.name, .self, .total, (.callers[] | .name, .total)])')" \
		'[["b",6,9,"a",7,"b",2,"c",2],["a",3,7,"b",3],["c",0,2]]'
}

test_top_limits_the_histogram() {
	craft_run
	run 0 markctl show run --event cpu --top 1
	assert_match "$stdout" "70.0%  70.0% +700  Arm::update"
	refute_match "$stdout" memset
	assert_match "$stdout" "and 6 more"
}

test_unprofiled_run_shows_its_allocations() {
	craft_run '.processes[0] |= (.hz = 0 | .events |= map(select(.event != "cpu")))'
	assert_match "$(markctl show run --format folded)" ";strdup 3"
	run 125 markctl show run --event cpu
	assert_match "$stderr" "no record of samples.*--profile"
}

test_empty_report_means_that_nothing_happened() {
	craft_run '.processes[0] += {events: [], module: false}'
	run 0 markctl show run --event alloc --format folded
	assert_equal "$stdout" ""
	run 125 markctl show run --event fault --format folded
	assert_match "$stderr" "no record of page faults: that needs the module"
	craft_run '.processes[0] += {events: [], sealed: false}'
	run 125 markctl show run --event alloc
	assert_match "$stderr" "no process was sealed"
}

test_names_stay_text() {
	local format event

	craft_hostile_loops
	assert_equal "$(query run .command)" "$harmless"
	assert_equal "$(query run '.functions[0].name')" "$harmless\\xff\\xc3"
	for format in text json folded svg html; do
		for event in "" --event={cpu,alloc,fault}; do
			markctl show run --format "$format" ${event:+"$event"} >output
			iconv -f utf-8 -t utf-8 output >/dev/null
			run 1 env LC_ALL=C grep -P '[\x00-\x08\x0b-\x1f]|\xc2\x9b|\xe2\x80[\xa8\xae]' output
		done
	done
	assert_equal "$(markctl show run --format folded --event block | awk -F';' '{ print NF }')" 5
	run 125 markctl show $'no\e[2Jfile'
	assert_match "$stderr" 'no\\x1b\[2Jfile'
}

test_reads_from_a_pipe() {
	craft_run
	assert_equal "$(query <(cat run) .verdict)" late
}

test_foreign_and_missing_files_are_named() {
	: >empty
	run 125 markctl show empty
	assert_equal "$stderr" "markctl: empty is empty"
	run 125 markctl show /dev/zero
	assert_equal "$stderr" "markctl: /dev/zero is neither a saved run nor a markpool profile"
	run 125 markctl show absent
	assert_equal "$stderr" "markctl: cannot read absent: No such file or directory"
	run 125 markctl show .
	assert_equal "$stderr" "markctl: cannot read .: Is a directory"
}

test_cut_damaged_huge_and_newer_runs_are_refused() {
	craft_run
	head -c -1 run >short
	run 125 markctl show short
	assert_equal "$stderr" "markctl: short: the saved run is cut short"
	sed s/servo/sirvo/ run >changed
	run 125 markctl show changed
	assert_match "$stderr" "damaged: its checksum is wrong"
	cp run huge
	truncate -s 3G huge
	run 125 markctl show huge
	assert_match "$stderr" "over the limit of 2 GiB"
	printf '\4' | dd of=run bs=1 seek=8 conv=notrunc status=none
	run 125 markctl show run
	assert_match "$stderr" "has version 4, and this markctl reads up to version 3"
}

test_unknown_keys_are_ignored_and_wrong_values_named() {
	craft_run '.novelty = [1] | .processes[0].novelty = {}'
	assert_equal "$(query run .verdict)" late
	craft_run '.processes[0].peak_bytes = -1'
	run 125 markctl show run
	assert_match "$stderr" '"peak_bytes" has a wrong value'
}

test_full_disk_and_closed_pipe_are_errors() {
	local format

	craft_loops .
	mkfifo pipe
	# shellcheck disable=SC2094 # the reader is there only to be closed
	exec 4<>pipe 5>pipe 4<&-
	for format in text json folded pprof svg trace html junit sarif; do
		run 125 sh -c "markctl show run --format $format >/dev/full"
		assert_equal "$stderr" "markctl: cannot write the output: No space left on device"
		run 125 sh -c "markctl show run --format $format >&5"
		assert_equal "$stderr" "markctl: cannot write the output: Broken pipe"
	done
}

test_wrong_usage_says_what_is_right() {
	run 125 markctl show run --format xml
	assert_match "$stderr" '"xml" is none of: text, json, folded, pprof, svg'
	run 125 markctl show run --colour
	assert_match "$stderr" "--colour; see 'markctl show --help'"
	run 125 markctl show
	assert_match "$stderr" "one FILE or PID"
	run 125 markctl shew
	assert_match "$stderr" "'shew' is not a command"
	run 125 markctl
	assert_match "$stderr" "Usage: markctl COMMAND"
	run 0 markctl show --help
	assert_match "$stdout" "--event=EVENT"
	run 0 markctl --version
	assert_match "$stdout" '^markctl [0-9]+\.[0-9]+\.[0-9]+$'
}

tap_main "$@"
