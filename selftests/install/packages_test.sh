#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Install the packages in a copy of the guest's root, as an administrator would,
# and use them as an ordinary user. The steps depend on each other.
# Runs on: (6.1)
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

[[ ${GUEST_KERNEL-} ]] || fail "this test is for the guest alone"
root=/run/installed
release=$(uname -r)

inside() {
	chroot "$root" env -i -C / PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

as_member() {
	inside su - controller -c "$1"
}

make_root() {
	mkdir -p "$root" /run/changes
	mount -t tmpfs tmpfs /run/changes
	mkdir /run/changes/{upper,work}
	mount -t overlay overlay "$root" \
		-o lowerdir=/,upperdir=/run/changes/upper,workdir=/run/changes/work
	for directory in /proc /sys /dev; do
		mount --rbind "$directory" "$root""$directory"
	done
	for directory in /run /lib/modules /var/lib/dkms; do
		mkdir -p "$root""$directory"
		mount -t tmpfs -o mode=755 tmpfs "$root""$directory"
	done
	mkdir "$root/lib/modules/$release"
	# Debian 13's DKMS runs depmod only for a kernel that has this file.
	touch "$root/lib/modules/$release/modules.dep"
	cp "$build"/deb/*.deb "$root"/run
	cp "$build/Documentation/examples/control_loop" "$root"/usr/local/bin
}

# An emulated compiler is too slow, so there are no headers here. This takes
# what DKMS built from the same package on the host.
test_1_dkms_installs_the_module() {
	local built=("$build"/dkms/tree/markpool/*/"$release")
	local version=${built[0]%/*}

	version=${version##*/}
	rmmod markpool
	make_root
	inside sh -c 'dpkg --no-triggers -i /run/*.deb'
	cp -r "${built[0]}" "$root/var/lib/dkms/markpool/$version"
	inside dkms install "markpool/$version" -k "$release"
	assert_match "$(inside dkms status)" "markpool/.*, $release, .*: installed"
}

test_2_dkms_names_the_headers_that_are_missing() {
	local said

	said=$(inside dkms build "$(inside dkms status | cut -d, -f1)" -k 9.9.0-1-amd64 2>&1) &&
		fail "it built"
	assert_match "$said" linux-headers-9.9.0-1-amd64
}

test_3_a_missing_module_is_explained() {
	inside useradd -m controller
	run 1 as_member 'markctl check'
	assert_match "$stdout" 'modprobe markpool'
}

test_4_it_loads_at_boot_for_the_group_alone() {
	inside /lib/systemd/systemd-modules-load /usr/lib/modules-load.d/markpool.conf
	inside /lib/systemd/systemd-udevd &
	wait_until test -S "$root"/run/udev/control
	inside SYSTEMD_IGNORE_CHROOT=1 udevadm trigger --settle --action=add \
		/sys/class/misc/markpool
	inside SYSTEMD_IGNORE_CHROOT=1 udevadm control --exit
	assert_equal "$(inside stat -c '%a %G' /dev/markpool)" "660 markpool"
	run 1 as_member 'markctl check'
	assert_match "$stdout" 'group'
}

test_5_a_member_runs_sqlite_on_a_pinned_pool() {
	inside usermod -aG markpool controller
	as_member 'markctl check'
	run 0 as_member 'MARK_BACKEND=kernel markctl run --heap 64M --profile \
		-- sqlite3 :memory: "select 6 * 7"'
	assert_equal "$stdout" 42
	assert_match "$stderr" pinned
}

test_6_a_member_catches_a_late_allocation_and_a_missed_deadline() {
	run 3 as_member 'markctl run --seal main --thread control_loop --deadline 100ns \
		-- control_loop'
	assert_match "$stderr" 'checked heap calls, page faults'
	assert_match "$stderr" 'control_loop\.c:20 in filter'
	assert_match "$stderr" '"control_loop" .* missed its deadline'
}

# systemd runs as the first process of a namespace, with the one unit to start.
# --match keeps the seal off the shell, which is slow to exec on a busy machine.
test_7_the_manuals_service_runs_sealed() {
	local units=$root/etc/systemd/system

	cp "$top/Documentation/examples/controller.service" "$units"
	mkdir "$units"/controller.service.d
	cat >"$units"/controller.service.d/alone.conf <<-END
		[Unit]
		DefaultDependencies=no
		SuccessAction=exit-force
		FailureAction=exit-force
		[Service]
		Type=exec
		WatchdogSec=0
		Restart=no
		ExecStart=
		$(sed -n 's/--seal realtime/--heap 64M --match sleep --seal 5s/p' "$units"/controller.service)
		LimitMEMLOCK=128M
		StandardOutput=file:/run/service.log
	END
	printf '#!/bin/sh\nexec sleep infinity\n' >"$root"/usr/local/bin/controller
	chmod +x "$root"/usr/local/bin/controller
	unshare --pid --cgroup --kill-child --mount-proc="$root"/proc chroot "$root" \
		env -i container=test SYSTEMD_GENERATOR_PATH=/none \
		/lib/systemd/systemd --unit=controller.service &
	wait_until grep -qsx 1 -r /sys/kernel/markpool --include=sealed
	grep -x $((64 << 20)) /sys/kernel/markpool/*/pools/*/pinned_bytes
	kill "$(pgrep -fx 'sleep infinity')"
	wait $! || true
	assert_match "$(<"$root"/run/service.log)" CLEAN
}

test_8_purging_removes_the_module() {
	rmmod markpool
	inside sh -c 'cd /run && ls *.deb | cut -d_ -f1 | xargs dpkg --no-triggers -P'
	run 1 inside modprobe markpool
	run 1 test -e "$root"/etc/security/limits.d/00-markpool.conf
}

tap_main "$@"
