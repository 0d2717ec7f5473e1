#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# How much the check delays a 1 kHz loop. Here a nanosecond is an instruction, so
# no load on the machine changes the result.
# Runs on: icount

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# adds_little OPTION...: at most 100 us, the seal and a checkpoint included.
adds_little() {
	local alone

	alone=$(loop 200)
	check 0 --forbid alloc --seal realtime:200ms "$@" loop 1000
	assert_match "$stderr" 'on 2 threads'
	((stdout - alone < 100000)) || fail "$stdout ns, against $alone alone"
}

test_watching() {
	adds_little
}

test_pinning() {
	adds_little --pin
	assert_equal "$(query '.processes[0].pinned_bytes > 32e6')" true
}

tap_main "$@"
