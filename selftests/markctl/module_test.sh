#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# markctl stat, check and show PID, on the real module.
# Runs on: 6.12

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# hold NAME [profile]: start a process that has pools; sets $pid.
hold() {
	rm -f ready
	"$build/selftests/markctl/programs/holder" "$@" &
	pid=$!
	wait_until test -e ready
}

stat_query() {
	markctl stat "${@:2}" --format json | jq -cr "$1"
}

has_samples() {
	(($(stat_query '.processes[0].samples' "$pid") >= $1))
}

test_stat_agrees_with_sysfs() {
	local entry

	hold audio
	entry=/sys/kernel/markpool/$(stat_query '.processes[0].id' "$pid")
	assert_equal "$(<"$entry/pid")" "$pid"
	assert_equal "$(stat_query '.processes[] | [.name, .alive, .sealed, .pinned_bytes]' "$pid")" \
		"[\"audio\",true,false,$(<"$entry/pinned_bytes")]"
	assert_equal "$(stat_query '.processes[].pools[].size' "$pid")" "$(cat "$entry"/pools/*/size)"
	run 0 markctl stat
	assert_match "$stdout" "audio \($pid\): not sealed, 1.1 MiB pinned, 0 late faults
  pool \"audio\": 1(.1)? MiB, 1(.1)? MiB pinned, seals: none
  pool \"tables\": 2(.1)? MiB, 4 KiB pinned, seals: alloc write"
}

test_names_stay_text() {
	hold $'a"\n\e[2J\xff'
	assert_equal "$(stat_query '.processes[] | .name, .pools[0].name' "$pid")" \
		'a"\x0a\x1b[2J\xff
a"\x0a\x1b[2J\xff'
	refute_match "$(markctl stat)" $'\e'
}

test_other_users_see_nothing() {
	hold audio
	run 0 as_user markctl stat
	refute_match "$stdout" audio
	run 125 as_user markctl show "$pid"
	assert_match "$stderr" "process $pid has no pool, seal or profile that you may read"
}

test_live_profile_is_whole_while_it_grows() {
	local before after shown

	hold spinner profile
	wait_until has_samples 200
	before=$(stat_query '.processes[0].samples' "$pid")
	shown=$(query "$pid" '.processes[0].samples, .functions[0].name, (.functions | map(.self) | add)')
	after=$(stat_query '.processes[0].samples' "$pid")
	mapfile -t shown <<<"$shown"
	((before <= shown[0] && shown[0] <= after && before < after))
	assert_equal "${shown[*]:1}" "spin ${shown[0]}"

	kill -KILL "$pid"
	wait "$pid" || true
	run 0 markctl show "$pid" --format folded
	assert_match "$stdout" "_start;.*;main;spin [0-9]+"
	assert_match "$stderr" "spinner \($pid\) has ended"
	assert_match "$(markctl stat "$pid")" "ended, .*profile: [0-9,]+ samples at 1000 Hz, 0 dropped"
}

test_check_passes_for_a_user_with_the_device() {
	run 0 as_user markctl check
	assert_match "$stdout" "ok +device.*ok +pools.*ok +profiler.*memlock"
}

test_check_names_denied_access_and_the_cure() {
	run 1 setpriv --reuid=nobody --regid=nogroup --clear-groups markctl check
	assert_match "$stdout" 'FAIL device +no permission.*join the group "markpool".*guarantees are off'
}

test_check_names_a_limit_that_is_too_low() {
	ulimit -l 4
	run 1 as_user markctl check
	assert_match "$stdout" 'FAIL pools .*RLIMIT_MEMLOCK is 4 KiB.*ulimit -l'
}

# In a namespace of its own, with $1 mounted over $2.
with_mount() {
	unshare -m sh -c "mount --bind $1 $2 && ${*:3}"
}

test_check_names_a_missing_device_and_the_cure() {
	mkdir empty
	run 1 with_mount empty /dev markctl check
	assert_match "$stdout" 'FAIL device .*is missing.*modprobe markpool.*guarantees are off'
	run 125 with_mount empty /sys/kernel markctl stat
	assert_match "$stderr" "module is not loaded; see 'markctl check'"
}

test_check_names_a_device_with_another_interface() {
	run 1 with_mount /dev/null /dev/markpool markctl check
	assert_match "$stdout" 'FAIL device .*interface version 0.*install both from one release'
}

tap_main "$@"
