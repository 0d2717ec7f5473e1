#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Load each of the module's KUnit suites, and report its cases as plain TAP.
# Runs on: debug
set -euo pipefail

for suite in "${GUEST_MODULE%/*}"/module/tests/*_kunit.ko; do
	insmod "$suite"
	cat /sys/kernel/debug/kunit/*/results
	rmmod "$suite"
done | awk '
	/^(    )?not ok|^    ok/ {
		sub(/^ */, "")
		sub(/ok [0-9]+/, "ok " ++cases)
		print
		next
	}
	{ print "# " $0 }
	END { print "1.." cases + 0 }'
