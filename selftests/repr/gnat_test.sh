#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The same random declarations and values give the same results in C and Ada.
# Runs on: host
# shellcheck source=selftests/tap.sh
source "${BASH_SOURCE[0]%/*}/../tap.sh"

twins=$top/selftests/repr/gnat

# compare FIRST_SEED COMPILER...
compare() {
	local first=$1 seed

	shift
	for seed in $(seq "$first" $((first + ${MARK_STRESS:-0} * 4))); do
		echo "seed $seed"
		python3 "$twins/generate.py" "$seed" .
		gnatmake -f -q -gnatws -I"$twins" twin.adb -o ada
		"$@" -Wall -Wextra -Werror -I"$top/lib/include" -I"$twins" \
			twin.c "$build/libmark.a" -o c
		./ada >ada.out
		./c >c.out
		diff ada.out c.out | head -20
		(($(wc -l <c.out) > 5000))
		grep -q refused c.out
	done
}

test_gcc_agrees_with_gnat() {
	compare 100 gcc -fsanitize=undefined -fno-sanitize-recover=all
}

test_clang_agrees_with_gnat() {
	compare 200 clang -O2
}

tap_main "$@"
