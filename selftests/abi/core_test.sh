#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A pool is in its process's core file.
# Runs on: 6.12 (6.1)
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

test_gdb_reads_the_pool_from_a_core_file() {
	local program=$build/selftests/abi/programs/crash

	ulimit -c unlimited
	run 134 "$program"
	run 0 gdb -nx -batch --readnever -iex 'set auto-solib-add off' \
		-ex 'x/s *(char **)&marker' "$program" core*
	assert_match "$stdout" '"in the pool: 42"'
}

tap_main "$@"
