#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A program's own mlockall() works for a user with a limit of 8 MiB.
#
# Runs on: host 6.12
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

# run_locker [VARIABLE=VALUE...]
run_locker() {
	local user=()

	# Copies, as the checkout may be closed to others. Root has no limit.
	cp "$build"/{selftests/malloc/programs/locker,libmark-malloc.so,libmark.so.*} .
	((EUID)) || user=(as_user)
	run 0 "${user[@]}" prlimit --memlock=$((8 << 20)) \
		env LD_PRELOAD=./libmark-malloc.so "$@" ./locker
}

test_growing_pool_gets_most_of_the_limit() {
	run_locker
	assert_match "$stdout" '^[4-7]$'
}

test_sized_pool_is_all_there() {
	run_locker MARK_HEAP=3500K
	assert_equal "$stdout" 3
}

tap_main "$@"
