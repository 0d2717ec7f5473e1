#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The files that users of an earlier release have kept still open, with nothing lost.
# Runs on: host asan
#
# fixtures/0.1.0 is from one small program, run by that release with its module.
# arm.run is from "markctl run --heap 4M --holders --profile", arm.prof is from
# libmark-profile, and each .json is what that release's markctl showed of the
# file. With arm.allow, it called the program clean. Never write these files anew.

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

old=$here/fixtures/0.1.0

# assert_reported_as_before FILE: today's report may only have gained keys.
assert_reported_as_before() {
	local format

	markctl show "$1" --format json >now.json
	# Adding 0 makes jq 1.7 compare two numbers as doubles, and not as their digits.
	assert_equal "$(jq -nc --slurpfile was "$1.json" --slurpfile now now.json '
		def gist: if type == "array" then length
			elif type == "number" then . + 0
			elif type == "object" then type else . end;
		$was[0] | paths as $path |
		select((getpath($path) | gist) != ($now[0] | getpath($path) | gist)) |
		$path')" ""
	for format in text folded pprof svg html; do
		markctl show "$1" --format "$format" >report
		test -s report
	done
}

test_a_saved_run_of_0_1_0_opens_whole() {
	assert_reported_as_before "$old/arm.run"
}

test_a_profile_file_of_0_1_0_opens_whole() {
	assert_reported_as_before "$old/arm.prof"
}

test_each_line_of_an_allow_file_of_0_1_0_accepts_what_it_did() {
	local line

	run 0 markctl show "$old/arm.run" --allow "$old/arm.allow"
	assert_match "$stdout" \
		'CLEAN.*hidden by --allow: 50 allocations, 50 frees and 10 page faults'
	for line in {3..8}; do
		sed "${line}d" "$old/arm.allow" >shorter.allow
		run 3 markctl show "$old/arm.run" --allow shorter.allow
	done
}

tap_main "$@"
