#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each of the manual's examples prints what its .out file shows. One that needs
# the module names the guest in a comment, as tests do.
# Runs on: host 6.12
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

check_example() {
	"$build/Documentation/examples/$1" >output
	diff -u "$top/Documentation/examples/$1.out" output
}

for source in "$top"/Documentation/examples/*.c{,pp}; do
	name=$(basename "${source%.*}")
	if [[ ${GUEST_KERNEL-} ]] || ! grep -q 'Runs on. 6' "$source"; then
		eval "test_$name() { check_example $name; }"
	fi
done
tap_main "$@"
