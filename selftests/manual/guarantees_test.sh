#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The tests that the manual cites for its promises exist.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

test_each_cited_case_exists() {
	grep -oE '\w+/\w+_test\.\w+:\w+' "$top/Documentation/guarantees.rst" >cited
	while IFS=: read -r file name; do
		grep -qE "(test_|\(|, )$name\b" "$top/selftests/$file" ||
			fail "$file has no case $name"
	done <cited
}

tap_main "$@"
