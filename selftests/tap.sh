# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# TAP for shell tests. Source this, define functions named test_*, and end with
# tap_main "$@"; arguments choose tests by name.
#
# Each test runs in a subshell, in an empty directory of its own, and fails at
# its first command that fails. Its output is shown only then. $top is the
# checkout and $build the build directory, which leads PATH.

top=$(realpath "${BASH_SOURCE[0]%/*}/..")
build=${MARK_BUILD:-$top/build}
PATH=$build:$PATH

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# run STATUS COMMAND...: expect that exit status; sets $stdout and $stderr.
run() {
	local expected=$1 status=0

	shift
	"$@" >"$tap_scratch/stdout" 2>"$tap_scratch/stderr" || status=$?
	stdout=$(<"$tap_scratch/stdout")
	stderr=$(<"$tap_scratch/stderr")
	((status == expected)) ||
		fail "$*: status $status, not $expected" "$stdout" "$stderr"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "actual:   $1"
}

# assert_match TEXT EXTENDED_REGEX
assert_match() {
	[[ $1 =~ $2 ]] || fail "no match for '$2' in:" "$1"
}

# refute_match TEXT EXTENDED_REGEX
refute_match() {
	[[ ! $1 =~ $2 ]] || fail "a match for '$2' in:" "$1"
}

# wait_until COMMAND...: poll until it succeeds, for two minutes at most.
wait_until() {
	local deadline=$((SECONDS + 120))

	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*"
		sleep 0.05
	done
}

# as_user COMMAND...: in the guest, as an ordinary user who may open the device.
as_user() {
	setpriv --reuid=nobody --regid=nogroup --groups=users "$@"
}

tap_run_one() (
	set -eE -o pipefail
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
	trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
	mkdir -m 777 "$tap_scratch/$1"
	cd "$tap_scratch/$1"
	"$1"
)

tap_main() {
	local names=("$@") name number=0 status failed=0

	# An inherited -e would end the run; a test in a condition would lose it.
	set +e
	(($#)) || mapfile -t names < <(compgen -A function test_)
	tap_scratch=$(mktemp -d) || exit
	trap 'rm -rf "$tap_scratch"' EXIT
	chmod 755 "$tap_scratch"
	printf 'TAP version 13\n1..%d\n' ${#names[@]}
	for name in "${names[@]}"; do
		tap_run_one "$name" </dev/null &>"$tap_scratch/log"
		status=$?
		if ((status)); then
			awk '{ print "# " $0 }' "$tap_scratch/log"
			printf 'not '
			failed=1
		fi
		echo "ok $((++number)) ${name#test_}"
	done
	exit $failed
}
