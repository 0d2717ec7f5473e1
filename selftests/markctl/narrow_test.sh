#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# `show --thread` and `show --allow`, which narrow a saved run and judge it again.
# Runs on: host asan

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

named='.processes[0].threads[2].name = "camera"'
counts='[.processes[].sites[] | select(.phase == "checked" and .event == "alloc").count]'

test_thread_narrows_findings_and_the_profile() {
	craft_run "$named"
	assert_equal "$(query run "[.verdict, .thread, $counts]" --thread 'cam*')" '["late","cam*",[50]]'
	assert_equal "$(query run "$counts | add" --thread camera --thread servo)" 403
	assert_equal "$(query run '.processes[0] | [.samples, .cpu_ns, .dropped.cpu]' --thread servo)" \
		'[800,1000000000,160]'
	run 0 markctl show run --thread camera --format folded
	assert_match "$stdout" '^[^ ]*;main;loop;Arm::update 100$'
	run 0 markctl show run --thread camera
	assert_match "$stdout" '--thread left out 369 findings of other threads'
}

test_thread_narrows_the_loops() {
	craft_loops "$named"
	assert_equal "$(query run '[.loops[].task.name]' --thread servo)" '["servo"]'
	assert_equal "$(query run '.loops' --thread camera)" '[]'
	run 125 markctl show run --thread camera --format trace
	assert_equal "$stderr" 'markctl: run has no record of cycles on such a thread'
}

test_each_glob_must_match() {
	craft_run
	run 125 markctl show run --thread servo --thread sevro
	assert_equal "$stdout$stderr" 'markctl: run: no thread matched --thread sevro; the run has "controller", "servo"'
}

test_finding_of_an_unknown_thread_stays() {
	craft_run
	assert_equal "$(query run "[.verdict, $counts]" --thread controller)" '["late",[50]]'
	craft_run "$named"' | .processes[0].dropped.alloc = 1'
	assert_equal "$(query run .verdict --thread controller)" late
}

test_thread_that_was_not_checked_is_not_clean() {
	craft_run "$named"
	assert_equal "$(query run .verdict --thread controller)" clean
	craft_run "$named"' | .thread = "servo,camera"'
	assert_equal "$(query run '[.verdict, .refusals[]]' --thread controller)" \
		'["not-checked","--thread controller: no such thread was checked"]'
	craft_run "$named"' | .refusals = ["app is static"]'
	assert_equal "$(query run .verdict --thread controller)" not-checked
}

test_doubt_outlasts_the_findings_that_hid_it() {
	craft_run "$named"' | .doubts = ["it has a heap of its own"] | .unchecked = .doubts'
	assert_equal "$(query run '[.verdict, .unchecked, .refusals]' --thread controller)" \
		'["not-checked",[],["it has a heap of its own"]]'
	echo '*' >all.allow
	run 125 markctl show run --allow all.allow
	assert_match "$stdout" '^markctl: NOT CHECKED: it has a heap of its own'
}

test_allow_gives_the_status_that_the_run_would_have_had() {
	local old=$here/fixtures/version-1.run

	echo 'Arm::*' >arm.allow
	echo 'log_state' >log.allow
	run 3 markctl show "$old" --allow arm.allow
	assert_match "$stdout" 'LATE: 3 allocations and 16 page faults'
	run 0 markctl show "$old" --allow arm.allow --allow log.allow
	assert_match "$stdout" '^markctl: CLEAN: .*but for those allowed'
	craft_run '.exit_code = 7'
	run 7 markctl show run --allow arm.allow --allow log.allow
	craft_run '.processes[0] |= (.sealed = false | .events = [])'
	run 125 markctl show run --allow arm.allow
	run 125 markctl show run --allow missing.allow
	assert_match "$stderr" 'cannot read missing.allow'
}

test_only_stars_accept_dropped_events() {
	craft_run '.processes[0].dropped.alloc = 5'
	echo main >main.allow
	run 3 markctl show run --allow main.allow
	echo '*' >all.allow
	run 0 markctl show run --allow all.allow
}

test_every_stale_entry_is_listed() {
	craft_run
	printf 'alloc at strdup < gone%d\n' {1..12} >old.allow
	run 3 markctl show run --allow old.allow
	assert_equal "$(grep -c 'stale entry' <<<"$stderr")" 12
}

tap_main "$@"
