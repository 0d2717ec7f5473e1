# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of `markctl exec` and of live findings share.

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/../seal/common.sh"

PATH=$build/selftests/live/programs:$PATH

# launch ARGUMENT...: markctl exec in the background, as $job, saved as "run".
launch() {
	: >out
	env --default-signal markctl exec -o run "$@" >out 2>err &
	job=$!
}

# serve OPTION...: the same for programs/service, once its loop is checked.
serve() {
	launch --seal realtime:50ms "$@" -- service
	wait_until test -e ready
}

# order HAZARD: has the service commit it.
order() {
	touch "$1"
	wait_until test ! -e "$1"
}

logged() {
	grep -qE "$1" err
}

# The markctl that has the file "err" for its standard error.
companion() {
	local pid

	for pid in $(pgrep -x markctl); do
		[[ /proc/$pid/fd/2 -ef err ]] || continue
		(($(ps -o sid= "$pid") == pid)) && echo "$pid"
	done 2>/dev/null
	true
}

has_no_companion() {
	[[ ! $(companion) ]]
}

is_gone() {
	[[ $(ps -o stat= "$1") != [^Z]* ]]
}

# stop: ends the service, and waits for its companion to give the verdict.
stop() {
	local pid

	pid=$(companion)
	kill "$job"
	wait "$job"
	wait_until is_gone "$pid"
}

# live JQ_FILTER: part of what `markctl show` says of $job.
live() {
	markctl show "$job" --format json | jq -cr "$1"
}
