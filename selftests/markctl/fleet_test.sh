#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# `markctl stat` with no id, on a machine that runs several checks.
# Runs on: 6.12

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

service=$build/selftests/markctl/programs/service

has() {
	markctl stat --format prometheus >metrics && grep -qE "$1" metrics
}

# in_unit NAME COMMAND...: becomes the command, in that service's cgroup.
in_unit() {
	mkdir -p "/sys/fs/cgroup/$1"
	echo "$BASHPID" >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:2}"
}

has_ended() {
	[[ $(markctl stat) == *"service ($1): ended"* ]]
}

finish() {
	# shellcheck disable=SC2046 # one id a word
	kill $(jobs -p)
	wait
}

test_each_user_sees_the_checks_that_are_that_users() {
	local counts='[.processes[] | select(.check).check.findings.alloc] | sort'

	in_unit left.service markctl run --forbid alloc --seal main -- "$service" &
	MARK_BACKEND=user in_unit right.service setpriv --reuid=nobody --regid=nogroup \
		--clear-groups markctl run --forbid alloc --seal main -- "$service" &
	wait_until has '^markpool_findings_total\{unit="left.service",program="service",kind="alloc"\} 5$'
	wait_until has '^markpool_findings_total\{unit="right.service".* 5$'
	assert_equal "$(markctl stat --format json | jq -c "$counts")" '[5,5]'
	assert_equal "$(as_user markctl stat --format json | jq -c "$counts")" '[5]'
	assert_equal "$(markctl stat | grep -c '^  findings: 5 heap calls$')" 2
	refute_match "$(as_user markctl stat --format prometheus)" left
	finish
	run 0 markctl stat --format prometheus
	assert_equal "$stdout" ''
}

test_loops_and_pools_are_in_the_metrics() {
	local servo='\{unit="",program="service",thread="servo",cycle="loop"\}'

	markctl run --heap 4M --seal main --thread servo --forbid alloc --deadline 5s -- \
		"$service" servo &
	wait_until has '^markpool_checked\{[^}]*\} 1'
	wait_until has "^markpool_cycle_latency_seconds_count$servo [1-9]"
	assert_match "$(<metrics)" 'markpool_checked\{[^}]*\} 1'
	assert_match "$(<metrics)" "markpool_deadline_misses_total$servo 0"
	assert_match "$(<metrics)" 'markpool_pool_size_bytes\{unit="",program="service",pool="[^"]+"\} [1-9]'
	promtool check metrics <./metrics
	assert_match "$(markctl stat)" '"servo" .*: [0-9,]+ cycles, .*deadline 5'
	finish
}

test_findings_of_a_process_that_ended_still_count() {
	markctl run --forbid alloc --seal main --match service -- \
		sh -c "$service & echo \$! >first; $service & wait" &
	wait_until has 'program="service",kind="alloc"\} 10$'
	kill -KILL "$(<first)"
	wait_until has_ended "$(<first)"
	has 'program="service",kind="alloc"\} 10$'
	kill "$(markctl stat --format json | jq '.processes[] | select(.alive and .name == "service").pid')"
	wait
}

tap_main "$@"
