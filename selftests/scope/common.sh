# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of scopes and locks share.

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/../seal/common.sh"

PATH=$build/selftests/scope/programs:$build/selftests/scope:$PATH

# calls EVENT: "FUNCTION CALL COUNT" for each of its findings.
calls() {
	sites "$1" checked '"\(.place.function) \(.call) \(.count)"'
}

# total EVENT PHASE
total() {
	query "[.processes[].sites[] |
		select(.event == \"$1\" and .phase == \"$2\") | .count] | add // 0"
}
