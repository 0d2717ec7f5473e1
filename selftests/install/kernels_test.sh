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
	mkdir -p stage/etc/security/limits.d
	touch stage/etc/security/limits.d/{markpool,audio,25-pw-rlimits}.conf
	make "$@" install-module
	assert_equal "$(cd stage/etc/security/limits.d && LC_ALL=C && echo *)" \
		"00-markpool.conf 25-pw-rlimits.conf audio.conf"
	rm stage/etc/security/limits.d/{audio,25-pw-rlimits}.conf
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

# DKMS gives status 77 for a kernel that it skips, which does not fail an upgrade.
assert_skipped() {
	run 77 dkms build "markpool/${version##*-}" --dkmstree "$PWD/tree" \
		--sourcetree "$build/dkms/usr/src" --kernelsourcedir "$PWD/headers" "$@"
}

test_dkms_skips_what_the_module_does_not_support() {
	local version

	version=$(echo "$build"/dkms/usr/src/markpool-*)
	choose 6.12
	mkdir -p tree headers/include
	cp "$headers/.config" headers
	assert_skipped -k 5.15.0-1-generic -a x86_64
	assert_skipped -k 6.0.0-1-amd64 -a x86_64
	assert_skipped -k 6.12.0-1-armmp -a armv7l
	assert_skipped -k 6.12.0-1-riscv64 -a riscv64
	sed -i /CONFIG_PERF_EVENTS=/d headers/.config
	assert_skipped -k "$release" -a x86_64
}

# The old package is made from the new one, with the limits file where 0.1.0 had it.
test_an_upgrade_moves_the_limits_file_with_its_edits() {
	local limits=etc/security/limits.d

	dpkg-deb -R "$build"/deb/markpool-dkms_*.deb new
	# Only the steps that move files are wanted here, not DKMS's or groupadd.
	for script in new/DEBIAN/{pre,post}{inst,rm}; do
		[[ ! -e $script ]] || sed -i '1b;/^dpkg-maintscript-helper/!d' "$script"
	done
	cp -a new old
	rm -f old/DEBIAN/{pre,post}{inst,rm}
	mv old/"$limits"/{00-,}markpool.conf
	sed -i s/00-// old/DEBIAN/conffiles
	sed -i 's/^Version: .*/Version: 0.1.0/' old/DEBIAN/control
	mkdir -p root/var/lib/dpkg
	for age in old new; do
		dpkg-deb -Znone -b "$age" "$age.deb"
		dpkg --root="$PWD/root" --log=/dev/null -i \
			--force-depends,not-root,script-chrootless "$age.deb"
		[[ $age == new ]] || echo '@markpool - memlock 9' >root/"$limits"/markpool.conf
	done
	assert_equal "$(cat root/"$limits"/*.conf)" '@markpool - memlock 9'
	test -e root/"$limits"/00-markpool.conf
}

test_lintian_finds_no_fault_in_the_packages() {
	lintian --fail-on error,warning "$build"/deb/*.changes
}

tap_main "$@"
