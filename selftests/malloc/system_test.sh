#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The preload under a cgroup's limit, and under an inherited real-time policy.
#
# Runs on: 6.12
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

preload=(env LD_PRELOAD="$build/libmark-malloc.so")

test_untouched_memory_is_not_refused() {
	local group

	group=$(mktemp -d /sys/fs/cgroup/malloc.XXXXXX)
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	echo 256M >"$group/memory.max"
	echo "$BASHPID" >"$group/cgroup.procs"
	assert_equal "$(echo hello | "${preload[@]}" xz -9 | xz -d)" hello
}

test_a_process_that_starts_real_time_keeps_its_pages() {
	local burst=$build/selftests/malloc/programs/burst

	run 0 "${preload[@]}" "$burst"
	assert_equal "$stdout" 'given back'
	run 0 chrt -f 1 "${preload[@]}" "$burst"
	assert_equal "$stdout" kept
}

tap_main "$@"
