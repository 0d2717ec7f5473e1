#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Sampling inside the loader, the C++ unwinder and code with no usable stack.
# Runs on: 6.1 (debug)

# shellcheck source=selftests/profile/common.sh
. "${0%/*}/common.sh"

test_program_finishes_and_only_bad_stacks_are_cut() {
	MARK_PROFILE_HZ=200 run 0 churn "$plugins/alpha.so" "$(scaled 700 2000)"
	fold_stacks mark.prof
	assert_sampled "dlopen"
	assert_sampled ";__cxa_throw;"
	assert_sampled '^\[cut short\];junk_loop[; ]'
	refute_sampled '^[^[].*;junk_loop[; ]'
	refute_sampled "0xffff"
}

tap_main "$@"
