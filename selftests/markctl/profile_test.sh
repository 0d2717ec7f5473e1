#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Reading the module's call trees, from the file that libmark-profile writes.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

test_rate_and_drops_are_stated() {
	craft_profile <<-EOF
		cpu 900 thread=1 address=0x10
		cpu 50
	EOF
	assert_match "$(markctl show profile)" \
		"subject \(4711\): 900 samples in 1.00 s of CPU time, 950 Hz of 1000 asked, 50 dropped"
}

test_cut_stacks_and_the_kernel_are_marked() {
	craft_profile <<-EOF
		object [vdso]
		cpu 1 thread=1 cut code=0,0x20 kernel
		cpu 2 thread=1 address=0x7f00 code=9,0x30
	EOF
	assert_equal "$(markctl show profile --format folded)" "0x7f00;0x30 2
[cut short];[vdso]+0x20;[kernel] 1"
}

test_holes_and_unknown_notes_are_skipped() {
	craft_profile <<-EOF
		cpu 5 thread=1 hole address=0x10
		cpu 1 thread=1 address=0x20 future=7
	EOF
	assert_equal "$(markctl show profile --format folded)" "0x20 1"
}

test_counts_carry_past_32_bits() {
	craft_profile <<<"cpu 5 thread=1 address=0x10 carry=2"
	assert_equal "$(query profile '.processes[0].samples')" $((2 << 32 | 5))
}

test_faults_have_thread_phase_and_mapping() {
	craft_profile <<-EOF
		faults 3 thread=7,1,80 text=control-loop-12 phase=2 mapping=0x204 text=libplugin.so address=1 extent=8192
		faults 2 thread=7,0,0 text=exiting phase=3 mapping=0x102 address=2
		faults 1 thread=8,0,0 phase=4 mapping=0x501 address=3
	EOF
	assert_equal "$(query profile '.processes[0].sites[] | [.count, .threads[], .phase, .mapping]')" \
		'[3,7,"checked","code in file libplugin.so (8 KiB)"]
[2,7,"shutdown","stack"]
[1,8,"other-thread","shared anonymous mapping"]'
	assert_equal "$(query profile '.processes[0].threads[0] | [.name, .policy, .priority]')" \
		'["control-loop-12","SCHED_FIFO",80]'
}

test_profile_gives_no_verdict_on_allocations() {
	craft_profile <<<"cpu 1 thread=1 address=0x10"
	assert_equal "$(query profile '[.verdict, .exit_status]')" '["none",null]'
	run 125 markctl show profile --event alloc
	assert_match "$stderr" "no record of heap calls"
}

test_cut_newer_and_too_deep_profiles_are_refused() {
	craft_profile <<<"cpu 1 thread=1 $(echo address={1..512})"
	run 0 markctl show profile
	head -c -1 profile >short
	run 125 markctl show short
	assert_equal "$stderr" "markctl: short: the profile is cut short"
	printf '\2' | dd of=profile bs=1 seek=8 conv=notrunc status=none
	run 125 markctl show profile
	assert_match "$stderr" "has version 2, and this markctl reads version 1"
	craft_profile <<<"cpu 1 thread=1 $(echo address={1..600})"
	run 125 markctl show profile
	assert_match "$stderr" "is too deep"
}

tap_main "$@"
