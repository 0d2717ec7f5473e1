#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The manual's unit under a real systemd and journald, which run as the first
# processes of a namespace. The steps depend on each other.
# Runs on: 6.12

# shellcheck source=selftests/live/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

[[ ${GUEST_KERNEL-} ]] || fail "this test is for the guest alone"

inside() {
	nsenter --all --target "$(<"$tap_scratch/init")" env PATH="$PATH" "$@"
}

property() {
	inside systemctl show controller.service --value --property "$1"
}

journal_has() {
	inside journalctl --quiet --output cat --unit controller.service "${@:2}" >journal
	grep -qE "$1" journal
}

command_service() {
	inside touch "/var/lib/controller/$1"
	wait_until inside test ! -e "/var/lib/controller/$1"
}

saved() {
	inside markctl show /var/lib/controller/last.run --format json | jq -cr "$1"
}

write_units() {
	mkdir -p units/controller.service.d bin
	ln -s "$build/markctl" bin
	ln -s "$build/selftests/live/programs/service" bin/controller
	cp "$top/Documentation/examples/controller.service" units
	cat >units/controller.service.d/test.conf <<-END
		[Unit]
		DefaultDependencies=no
		[Service]
		User=nobody
		SupplementaryGroups=
		SupplementaryGroups=users
		WorkingDirectory=/var/lib/controller
		ProtectSystem=full
		NoNewPrivileges=yes
		RestrictNamespaces=yes
		SystemCallFilter=@system-service
		Restart=no
	END
	printf '%s\n' '[Unit]' DefaultDependencies=no '[Socket]' \
		ListenStream=/run/controller.socket >units/controller.socket
	printf '%s\n' '[Unit]' DefaultDependencies=no \
		'Wants=controller.socket systemd-journald.service' >units/test.target
	cp /lib/systemd/system/systemd-journald{.service,.socket,-dev-log.socket} units
}

test_1_a_connection_starts_it_and_it_answers_as_the_main_process() {
	write_units
	echo 0123456789abcdef0123456789abcdef >machine-id
	# shellcheck disable=SC2016
	setsid --fork unshare --pid --cgroup --fork --mount-proc sh -ec '
		for place in /run /var/lib /var/log; do mount -t tmpfs tmpfs $place; done
		mount --bind bin /usr/local/bin
		mount --bind machine-id /etc/machine-id
		exec env -i container=test SYSTEMD_GENERATOR_PATH=/none \
			SYSTEMD_UNIT_PATH="$PWD/units" /lib/systemd/systemd --unit=test.target' &>log
	wait_until pgrep -x systemd >"$tap_scratch/init"
	wait_until inside systemctl --quiet is-active controller.socket systemd-journald
	run 0 inside /usr/bin/python3 -c 'import socket
client = socket.socket(socket.AF_UNIX)
client.connect("/run/controller.socket")
print(client.makefile().read())'
	assert_equal "$stdout" "$(property MainPID)"
	assert_equal "$(property KillMode) $(property Type)" 'control-group notify'
	wait_until inside systemctl --quiet is-active controller.service
}

is_fed() {
	(($(property WatchdogTimestampMonotonic) > $1))
}

is_checked() {
	inside markctl stat "$(property MainPID)" --format json | grep -q '"verdict":"clean"'
}

test_2_it_feeds_the_watchdog() {
	wait_until is_fed "$(property WatchdogTimestampMonotonic)"
}

test_3_a_finding_is_a_warning_in_the_journal() {
	wait_until is_checked
	command_service alloc
	wait_until journal_has '^markctl: finding: service.c:[0-9]+ in do_alloc' --priority warning
	assert_match "$(inside markctl show "$(property MainPID)")" do_alloc
}

test_4_stopping_it_gives_the_verdict_and_saves_the_run() {
	inside systemctl stop controller.service
	assert_equal "$(property Result) $(property ExecMainStatus)" 'success 0'
	assert_equal "$(saved '[.verdict, (.unchecked | map(select(test("its end"))))]')" '["late",[]]'
	wait_until journal_has '^markctl: LATE: .*1 allocation'
}

test_5_so_does_a_crash() {
	inside systemctl start controller.service
	wait_until is_checked
	inside systemctl kill --kill-whom=main --signal=SEGV controller.service
	wait_until inside systemctl --quiet is-failed controller.service
	assert_equal "$(property ExecMainStatus) $(saved .verdict)" '11 clean'
}

test_6_it_goes_on_without_markctl() {
	local pid

	inside systemctl start controller.service
	pid=$(property MainPID)
	# shellcheck disable=SC2016
	inside sh -c 'kill -KILL $(pgrep -x markctl) || true'
	wait_until inside sh -c '! pgrep -x markctl'
	command_service alloc
	wait_until is_fed "$(property WatchdogTimestampMonotonic)"
	assert_equal "$(property ActiveState) $(property MainPID)" "active $pid"
	inside systemctl stop controller.service
	assert_equal "$(property Result)" success
	kill -KILL "$(<"$tap_scratch/init")"
}

tap_main "$@"
