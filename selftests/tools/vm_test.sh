#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# tools/vm stands in for the command that it runs, and notices a sick kernel.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

vm() {
	"$top/tools/vm" --no-module "$@"
}

test_streams_arguments_and_status_pass_through() {
	# shellcheck disable=SC2016
	run 7 vm -- sh -c 'cat; pwd; echo "$0" >&2; sleep 999 & exit 7' \
		"it's \$HOME" <<<input
	assert_equal "$stdout" "input"$'\n'"$PWD"
	assert_match "$stderr" "it's \\\$HOME$"
}

test_only_the_build_directory_is_changed() {
	local output=$top/build/vm-test.$BASHPID

	echo before >file
	run 0 vm -- sh -c "echo after >file; echo new >'$output'; ! touch '$top/new'"
	assert_equal "$(cat file "$output")" $'before\nnew'
	rm "$output"
}

test_a_kernel_warning_fails_the_run() {
	run 125 vm -- sh -c 'echo "<4>WARNING: on purpose" >/dev/kmsg; dmesg -C'
	assert_match "$stderr" 'on purpose'
}

test_a_guest_that_ends_early_fails_the_run() {
	run 125 vm -- busybox reboot -f
	assert_match "$stderr" 'stopped early'
}

test_a_bad_size_is_refused() {
	run 2 vm --memory 3K -- true
	assert_match "$stderr" "'3K' is not a size"
}

tap_main "$@"
