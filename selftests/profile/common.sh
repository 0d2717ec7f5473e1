# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the profiler's shell tests share.

# shellcheck source=selftests/tap.sh
. "${BASH_SOURCE[0]%/*}/../tap.sh"

PATH=$build/selftests/profile/programs:$PATH
# shellcheck disable=SC2034 # the tests use it
plugins=$build/selftests/profile/plugins

# fold_stacks FILE|PID: writes its stacks to the file "folded".
fold_stacks() {
	markctl show "$1" --format=folded >folded
}

# samples REGEX: how many of those stacks' samples match.
samples() {
	REGEX=$1 awk '$0 ~ ENVIRON["REGEX"] { sum += $NF } END { print sum + 0 }' folded
}

assert_sampled() {
	(($(samples "$1"))) || fail "no sample matches '$1' in:" "$(<folded)"
}

refute_sampled() {
	((!$(samples "$1"))) || fail "a sample matches '$1' in:" "$(<folded)"
}

# assert_share FUNCTION OTHER PERCENT POINTS: of the two functions' samples.
assert_share() {
	local one other permille

	one=$(samples ";$1[; ]")
	other=$(samples ";$2[; ]")
	permille=$((1000 * one / (one + other)))
	((permille >= 10 * ($3 - $4) && permille <= 10 * ($3 + $4))) ||
		fail "$1 has $one samples and $2 has $other: not $3% within $4 points"
}

# scaled QUICK STRESS
scaled() {
	if [[ ${MARK_STRESS-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}
