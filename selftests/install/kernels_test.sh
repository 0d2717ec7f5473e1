#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The module is built for the kernel that was asked for, not the running one.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

PATH=$PATH:/usr/sbin:/sbin

# choose NAME: sets $headers and $release
choose() {
	headers=$("$top/tools/guest/kernel" "$1")/build
	release=$(realpath "$headers")
	release=${release##*/linux-headers-}
}

assert_built_for() {
	assert_equal "$(modinfo -F vermagic "$1" | cut -d' ' -f1)" "$2"
}

test_make_installs_the_module_for_kdir() {
	choose 6.1
	set -- -s -C "$top" O="$PWD/out" KDIR="$headers" DESTDIR="$PWD/stage"
	make "$@" install-module
	assert_built_for "stage/lib/modules/$release/updates/markpool.ko" "$release"
	test -s stage/etc/udev/rules.d/60-markpool.rules
	make "$@" uninstall-module
	assert_equal "$(find stage -type f)" ""
}

test_make_names_the_headers_that_are_missing() {
	run 2 make -C "$top" O="$PWD/out" KVER=9.9.0-1-amd64 module
	assert_match "$stderr" "install linux-headers-9.9.0-1-amd64"
}

test_dkms_builds_for_each_kernel() {
	for kernel in 6.1 6.12; do
		choose "$kernel"
		assert_built_for "$build"/dkms/tree/markpool/*/"$release"/*/module/markpool.ko \
			"$release"
	done
}

test_lintian_finds_no_fault_in_the_packages() {
	lintian --fail-on error,warning "$build"/deb/*.changes
}

tap_main "$@"
