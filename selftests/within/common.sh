# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of --within, of waits and of system calls share.

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/../seal/common.sh"

here=$build/selftests/within
PATH=$here/programs:$here:$PATH

# The size of each allocation that was a finding, which says where it was.
sizes() {
	query '[.processes[].sites[] |
		select(.event == "alloc" and .phase == "checked" and .action == "alloc") |
		.bytes / .count] | unique | join(" ")'
}

# places EVENT PHASE: the functions that had such events.
places() {
	query "[.processes[].sites[] | select(.event == \"$1\" and .phase == \"$2\") |
		.place.function] | unique | join(\" \")"
}
