# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of --deadline share.

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/../seal/common.sh"

PATH=$build/selftests/deadline/programs:$PATH

# timed STATUS DEADLINE ARGUMENT...: a run that only a deadline can fail.
timed() {
	check "$1" --seal realtime:0 --thread loop --forbid alloc --deadline "$2" "${@:3}"
}

# is_planted CAUSE LEAD: the program's overrun has that lead, and the parts of that
# cause took what the program measured, to within a tenth. On two CPUs the guest's
# clock is the host's, whose own delays then fall in interrupts too. The emulator
# also takes some 10 us to raise a page fault, before the kernel can see it.
is_planted() {
	local causes=$2

	(($(nproc) == 1)) || causes+='|interrupts'
	[[ $causes != faults\|* ]] || causes+='|computing'
	timed 3 100ms planted "$1"
	query "[.loops[].kept[] | select(.parts[.lead].cause == \"$2\")] | max_by(.length_ns)" >cycle
	[[ $(<cycle) != null ]] || return
	assert_equal "$(of_cycle '[.parts[] | select(.depth == 0) | .ns] | add')" \
		"$(of_cycle .length_ns)"
	[[ $(of_cycle "[.parts[] | select(.depth == 0 and (.cause | test(\"$causes\"))) | .ns] |
		add / $stdout | . > 0.9 and . < 1.1") == true ]]
}

# planted CAUSE LEAD: the same, with more tries where the host can cause an overrun.
planted() {
	for ((try = $(nproc) == 1 ? 1 : 4; try; try--)); do
		is_planted "$@" && return
	done
	fail "the program measured $stdout ns of $2" "$stderr"
}

# of_cycle JQ_FILTER: part of the overrun that planted found.
of_cycle() {
	jq -cr "$1" cycle
}

# lead JQ_TEXT: of its lead.
lead() {
	of_cycle ".parts[.lead] | \"$1\""
}

# holder CAUSE JQ_TEXT: of the longest such part of the thread that it waited for.
holder() {
	of_cycle "[.parts[] | select(.depth == 1 and .cause == \"$1\")][0] | \"$2\""
}

# paced WAY CALL: the loop is found, with its period and most of its 40 cycles.
paced() {
	timed 0 1m waiter "$1"
	[[ $(query '.loops | length == 1 and (.[0] | .cycles > 20 and .cycles <= 40 and
		(.period_ns / 1e7 | . > 0.9 and . < 1.1) and
		.length.median_ns <= .length.p999_ns and .length.p999_ns <= .length.worst_ns)') == true ]] ||
		fail "$1 has other cycles" "$stderr"
	assert_match "$(query '.loops[0].call')" "^($2)$"
}
