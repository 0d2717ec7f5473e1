#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Findings while the program runs: --follow, show PID, stat PID and the -o file.
# Runs on: host (6.12)

# shellcheck source=selftests/live/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

findings() {
	grep -c "^markctl: finding: .*${1-}" err || true
}

test_each_kind_is_printed_once_and_shown() {
	local hazard hazards=(alloc lock syscall block) counts

	[[ ! ${GUEST_KERNEL-} ]] || hazards+=(fault)
	serve --forbid "$(IFS=,; echo "${hazards[*]}")" --deadline 500ms
	assert_equal "$(live .verdict) $(findings)" 'clean 0'
	for hazard in "${hazards[@]}"; do
		order "$hazard"
		wait_until logged "^markctl: finding: service.c:[0-9]+ in do_$hazard: .*\"servo\".* of service \($job\)"
	done
	wait_until logged 'finding: thread .*"servo".* missed its deadline of 500'
	order alloc
	order block
	counts=$(markctl stat "$job" --format json | jq -c '.processes[].check')
	assert_match "$counts" '"late".*"block":2,"lock":1,.*"overruns":[1-9]'
	assert_match "$(markctl stat "$job")" 'findings: 2 heap calls, .*2 waits, 1 lock, .*"servo".* [1-9] over'
	run 0 markctl show "$job"
	assert_match "$stdout" 'LATE: .*still going'
	for hazard in "${hazards[@]}"; do
		assert_match "$stdout" "in do_$hazard"
	done
	stop
	assert_equal "$(findings 'do_alloc: . alloc') $(findings 'do_block: . wait') $(findings missed)" '1 1 1'
}

test_a_sound_service_prints_nothing_but_its_verdict() {
	serve --deadline 5s --forbid alloc,lock,block,syscall
	wait_until test -s run
	for _ in 1 2 3; do
		assert_equal "$(live .verdict)" clean
	done
	stop
	assert_match "$(head -1 err)" '^markctl: CLEAN'
}

test_a_loop_that_hangs_is_not_clean() {
	serve --forbid block
	touch hang
	wait_until is_late
	assert_equal "$(live '.processes[].sites[] | select(.phase == "checked") | .place.function')" do_hang
	stop
}

is_late() {
	[[ $(live .verdict) == late ]]
}

test_what_matches_nothing_so_far_is_not_clean() {
	serve --thread nobody
	assert_equal "$(live .verdict)" not-checked
	stop
}

test_allowed_findings_are_not_printed() {
	echo do_alloc >allow
	serve --forbid alloc --allow allow
	order alloc
	order churn
	wait_until logged 'in servo: .* free'
	stop
	assert_equal "$(findings) $(findings do_alloc)" '2 0'
}

test_workers_with_one_finding_print_one_line() {
	launch --seal main --forbid alloc script \
		fork calloc=10 end sleep=300 fork calloc=10 end pause
	wait_until said paused
	assert_equal "$(live '[.processes[].sites[] | select(.event == "alloc" and .phase == "checked").count] | add')" 2
	touch go
	wait_until logged LATE
	assert_equal "$(findings)" 1
}

test_every_line_can_be_json() {
	launch --seal main --forbid alloc --format json script $'name=a"\n\033' calloc=10 pause strdup=a
	wait_until logged step_calloc
	touch go
	wait_until logged '"verdict"'
	assert_equal "$(jq -r '[.type, .place.function // .verdict, .bytes] | join(" ")' err)" \
		$'finding step_calloc 10\nfinding step_strdup 2\nverdict late '
	assert_equal "$(head -1 err | jq -r '"\(.pid) \(.thread)"')" "$job a\"\\x0a\\x1b"
}

test_run_follows_only_when_asked() {
	check 3 --seal main script calloc=10 sleep=300
	refute_match "$stderr" finding:
	check 3 --seal main --follow script calloc=10 sleep=300
	assert_match "$stderr" 'markctl: finding: calls.c.*LATE'
	refute_match "$stderr" 'finding: 0x'
	launch --seal main --no-follow script calloc=10
	wait_until logged LATE
	assert_equal "$(findings)" 0
}

test_a_finding_after_a_signal_counts_once_that_is_outlived() {
	serve --forbid alloc --shutdown 1s
	order persist
	kill "$job" "$(companion)"
	order alloc
	wait_until logged 'finding: .*do_alloc'
	# A service manager would now kill both, so the verdict does not wait.
	wait_until logged 'LATE: 1 allocation'
	kill -KILL "$job"
}

test_a_stuck_reader_stops_nothing() {
	mkfifo err
	exec 7<>err
	head -c 65536 /dev/zero >&7
	launch --seal main --forbid alloc script calloc=10 pause strdup=a await=end
	wait_until grep -qs step_calloc run
	touch go
	wait_until grep -qs step_strdup run
	head -c 65536 <&7 >/dev/null
	touch end
	assert_equal "$(timeout 60 sed '/LATE/q' <&7 | grep -c finding:)" 2
}

test_the_file_is_whole_whenever_markctl_is_killed() {
	local delay

	for delay in 0 0.02 0.05 0.1; do
		rm -f run go
		launch --seal main --forbid alloc script calloc=10 pause stacks=9 await=never
		wait_until grep -qs step_calloc run
		touch go
		sleep "$delay"
		kill -KILL -- "-$(companion)" "$job"
		assert_equal "$(query .verdict)" late
		wait_until has_no_companion
	done
}

test_a_file_in_dev_shm_is_kept_current() {
	local file

	file=$(mktemp -p /dev/shm)
	markctl run -o "$file" --seal main --forbid alloc script calloc=10 await=go 2>err &
	wait_until grep -qs step_calloc "$file"
	touch go
	wait $! || true
	rm "$file"
}

test_a_file_that_a_descriptor_names_is_saved_once() {
	markctl run -o /proc/self/fd/5 --follow --seal main --forbid alloc \
		script calloc=10 await=go 5>saved 2>err &
	wait_until logged finding:
	touch go
	wait $! || true
	assert_match "$(markctl show saved)" LATE
	refute_match "$(markctl show saved)" 'did not see the run to its end'
}

tap_main "$@"
