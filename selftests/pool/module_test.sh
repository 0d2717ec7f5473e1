#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the library makes of the module, and of its refusals.
#
# Runs on: 6.1 6.12

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

probe=$build/selftests/pool/programs/probe
held='bounded resident locked pinned kernel-seals'

# in_cgroup LIMIT COMMAND...
in_cgroup() (
	group=$(mktemp -d /sys/fs/cgroup/pool.XXXXXX)
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	echo "$1" >"$group/memory.max"
	mkdir "$group/inner"
	echo "$BASHPID" >"$group/inner/cgroup.procs"
	exec "${@:2}"
)

test_a_pool_is_pinned_but_not_in_a_child() {
	run 0 "$probe" pinned=1M stats fork stats
	assert_match "$stdout" "KiB $held"$'\n''[0-9]+ KiB bounded kernel-seals$'
	MARK_HEAP=2M run 0 "$probe" stats
	assert_equal "$stdout" "2048 KiB $held"
}

test_a_seal_shows_in_sysfs_and_gives_the_tail_back() {
	run $((128 + 7)) "$probe" arena=4M alloc=100 seal=1 write read \
		'sh=cd /sys/kernel/markpool/*/pools/*/ && cat name seals pinned_bytes' \
		tail
	assert_equal "$stdout" $'Kept\nprobe\nalloc\n'$((2 * $(getconf PAGESIZE)))
}

test_a_write_seal_cannot_be_undone() {
	run $((128 + 11)) "$probe" arena=1M alloc=100 seal=1 seal=2 seal=2 \
		unprotect read write
	assert_equal "$stdout" $'refused\nkept'
}

test_a_low_memlock_limit_is_named_with_one_that_works() {
	run 1 as_user prlimit --memlock=$((8 << 20)) "$probe" arena=64M
	assert_match "$stderr" 'needs 64.1 MiB.* is 8 MiB.*ulimit -l ([0-9]+)'
	(
		ulimit -l "${BASH_REMATCH[1]}"
		run 0 as_user "$probe" arena=64M stats
		assert_match "$stdout" "$held"
	)
}

test_a_denied_device_is_no_reason_to_do_without() {
	local outsider=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

	run 1 "${outsider[@]}" "$probe" arena=1M
	assert_match "$stderr" 'no permission.*group "markpool"'
	MARK_BACKEND=user run 0 "${outsider[@]}" "$probe" arena=1M stats
	assert_match "$stdout" 'bounded resident locked$'
}

test_a_pool_past_the_cgroup_limit_is_refused_not_killed() {
	run 1 in_cgroup 32M "$probe" arena=64M
	assert_match "$stderr" "cgroup's memory.max leaves"
	run 0 in_cgroup 32M "$probe" arena=16M
}

test_the_seal_counts_shared_memory_and_names_the_largest() {
	local sparse=$build/selftests/pool/programs/sparse

	run 1 in_cgroup 48M "$sparse"
	assert_match "$stderr" 'memory.max leaves.*: memfd:large.*64 MiB.*memfd:small'
	MARK_NO_PIN=nothing:memfd:large run 0 in_cgroup 48M "$sparse"
	assert_match "$stdout" '/memfd:small \(deleted\) \(locked\)'
	assert_match "$stdout" '/memfd:large \(deleted\)(,|$)'
	run 1 as_user prlimit --memlock=$((8 << 20)) "$sparse"
	assert_match "$stderr" 'ulimit -l.*memfd:large'
}

# The guest's memory controller is in version 2, so these files stand in.
test_a_limit_in_version_1_of_cgroups_counts_too() {
	local script

	mkdir -p memory/outer/inner
	printf '5:cpu:/\n4:memory:/outer/inner\n0::/\n' >cgroup
	echo $((32 << 20)) >memory/outer/memory.limit_in_bytes
	echo $((30 << 20)) >memory/outer/memory.usage_in_bytes
	printf 'cache 0\ntotal_inactive_file %d\n' $((24 << 20)) >memory/outer/memory.stat
	echo 9223372036854771712 >memory/outer/inner/memory.limit_in_bytes
	script='mount --bind . /sys/fs/cgroup; mount --bind cgroup /proc/$$/cgroup; exec "$@"'
	run 0 unshare --mount sh -ec "$script" - "$probe" arena=16M
	run 1 unshare --mount sh -ec "$script" - "$probe" arena=28M
	assert_match "$stderr" "cgroup's memory.limit_in_bytes leaves 22"
}

test_growth_ends_in_storage_error_not_the_oom_killer() {
	run $((128 + 6)) in_cgroup 32M "$probe" exhaust
	assert_match "$stdout" '^(2[0-9]|3[01]) MiB$'
	assert_match "$stderr" mark_storage_error
}

tap_main "$@"
