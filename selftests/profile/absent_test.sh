#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# libmark-profile with no module, and with settings that make no sense.
# Runs on: host

# shellcheck source=selftests/profile/common.sh
. "${0%/*}/common.sh"

export MARK_BACKEND=user

test_program_runs_and_is_told_why_there_is_no_profile() {
	run 0 host "$plugins" 1
	assert_match "$stderr" "^[^
]*no profile: MARK_BACKEND=user rules out the module$"
	assert_equal "$(ls)" ""
}

test_rate_of_zero_is_silent() {
	MARK_PROFILE_HZ=$' 0 \r' run 0 host "$plugins" 1
	assert_equal "$stderr" ""
}

test_bad_settings_are_named() {
	for hz in fast 1k -1 10001 1.5; do
		MARK_PROFILE_HZ=$hz run 125 plain
		assert_match "$stderr" "MARK_PROFILE_HZ must be a whole number from 0 to 10000"
	done
	MARK_PROFILE_SIZE=1G run 125 plain
	assert_match "$stderr" "MARK_PROFILE_SIZE can be at most 64M"
	MARK_PROFILE=$(printf %5000s x) run 125 plain
	assert_match "$stderr" "MARK_PROFILE: the name is too long"
}

tap_main "$@"
