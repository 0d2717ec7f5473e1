# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of `markctl run` share.

# shellcheck source=selftests/tap.sh
. "${BASH_SOURCE[0]%/*}/../tap.sh"

subjects=$build/selftests/seal
PATH=$subjects/programs:$subjects:$PATH

# check STATUS ARGUMENT...: markctl run, saved as the file "run".
check() {
	run "$1" markctl run -o run "${@:2}"
}

# start ARGUMENT...: the same in the background, as $job, with output in "out".
start() {
	: >out
	env --default-signal markctl run -o run "$@" >out 2>err &
	job=$!
}

# finish STATUS: wait for $job; sets $stdout and $stderr.
finish() {
	local status=0

	wait "$job" || status=$?
	stdout=$(<out)
	stderr=$(<err)
	((status == $1)) || fail "status $status, not $1" "$stdout" "$stderr"
}

# check_paused STATUS ARGUMENT...: check, with the seal at the step "pause".
check_paused() {
	rm -f go
	start --seal manual "${@:2}"
	wait_until said paused
	markctl seal "$job"
	touch go
	finish "$1"
}

# unprivileged COMMAND...: with no right to a real-time policy.
unprivileged() {
	local drop=(setpriv --bounding-set=-sys_nice)

	((EUID == 0)) || drop=()
	prlimit --rtprio=0 "${drop[@]}" "$@"
}

said() {
	grep -qx "$1" out
}

# query JQ_FILTER: part of the saved run.
query() {
	markctl show run --format json | jq -cr "$1"
}

# sites EVENT PHASE [JQ_FILTER]: by default "ACTION FUNCTION COUNT BYTES" for
# each; sorted, and joined by commas.
sites() {
	local each='"\(.action) \(.place.function) \(.count) \(.bytes)"'

	query "[.processes[].sites[] |
		select(.event == \"$1\" and .phase == \"$2\") | ${3:-$each}] |
		sort | join(\", \")"
}

# line_of FILE TEXT: its number, in a file of this directory.
line_of() {
	grep -n "$2" "$top/selftests/seal/$1" | cut -d: -f1
}
