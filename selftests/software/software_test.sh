#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's programs give the right results on our malloc: on a pool that grows,
# or in the guest on a pinned one of the module's.
# Runs on: host (6.12)
# shellcheck source=selftests/tap.sh
source "${BASH_SOURCE[0]%/*}/../tap.sh"

# scale QUICK STRESS: one of the two.
scale() {
	if [[ ${MARK_STRESS-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}

# amount HOST: the emulated guest does a tenth of the quick form's work, or a fifth.
amount() {
	if [[ ${GUEST_KERNEL-} ]]; then
		echo $(($1 * $(scale 1 2) / 10))
	else
		echo $(($1 * $(scale 1 5)))
	fi
}

# on_pool GUEST_HEAP COMMAND...
on_pool() {
	markctl run --pin ${GUEST_KERNEL:+--heap "$1"} -o "$tap_scratch/run" -- "${@:2}"
}

# assert_served PROGRAM BYTES: in the last run, it held that much from our pool.
# In the guest the pool was pinned, though a forked child's copy is not.
assert_served() {
	local processes peak

	processes=$(markctl show "$tap_scratch/run" --format json |
		jq --arg name "$1" '.processes | map(select(.program | test($name)))')
	peak=$(jq 'map(.peak_bytes) | max // 0' <<<"$processes")
	((peak >= $2)) || fail "$1 held $peak bytes of ours, not $2"
	[[ ! ${GUEST_KERNEL-} ]] ||
		jq -e 'any(.pinned_bytes >= .heap_bytes)' <<<"$processes"
}

# stressor OPERATIONS OPTION...
stressor() {
	run 0 on_pool 48M stress-ng --verify --metrics-brief --seed 1 \
		--malloc 2 --malloc-ops "$1" --malloc-touch "${@:2}"
	assert_match "$stdout$stderr" ' successful run completed'
	# A worker that crashes is restarted, or stops short.
	refute_match "$stdout$stderr" 'fail:|failed: [^0]|signal|markpool:'
	(($(awk '$4 == "malloc" { print $5 }' <<<"$stdout$stderr") >= $1))
	assert_served stress-ng 400000
}

test_stress_ng_verifies_its_blocks() {
	stressor "$(amount 200000)" --malloc-pthreads 4 --malloc-bytes 2K \
		--malloc-max 2048 --malloc-zerofree
	stressor "$(amount 20000)" --malloc-bytes 256K --malloc-max 128
}

test_cpython_passes_its_thread_tests() {
	local suites=(test_thread test_threading_local)

	# These start many threads and interpreters, which emulation makes slow.
	[[ ${MARK_STRESS-} != 1 || ${GUEST_KERNEL-} ]] ||
		suites+=(test_threadedtempfile test_queue test_fork1 test_threading
			test_weakref)
	# The cases left out assert durations, which a busy machine would miss.
	PYTHONMALLOC=malloc run 0 on_pool 64M /usr/bin/python3 -m test \
		--ignore '*timeout*' "${suites[@]}"
	assert_match "$stdout" 'Tests result: SUCCESS'
	assert_served python3 5000000
}

redis() {
	redis-cli -s socket "$@"
}

redis_field() {
	redis info | tr -d '\r' | sed -n "s/^$1://p"
}

redis_is_up() {
	[[ -S socket && $(redis ping) == PONG ]]
}

redis_has_saved() {
	[[ $(redis_field rdb_bgsave_in_progress) == 0 ]]
}

test_redis_keeps_its_data_under_its_benchmark() {
	local requests digest used

	requests=$(amount 10000)
	# It is the server by this name, and its package starts no service.
	ln -s "$(command -v redis-check-rdb)" redis-server
	on_pool 96M ./redis-server --port 0 --unixsocket socket --save '' \
		--enable-debug-command yes &
	wait_until redis_is_up
	trap 'redis shutdown nosave' EXIT

	redis-benchmark -s socket -q -n "$requests" -c 10 -P 10 -d 200 -r 5000 \
		-t set,get,lpush,rpop,sadd,hset,zadd,mset
	redis-benchmark -s socket -q -n "$requests" -c 10 incr counter
	assert_equal "$(redis get counter)" "$requests"

	# A forked child writes the data out, and it must read back the same.
	digest=$(redis debug digest)
	redis bgsave
	wait_until redis_has_saved
	redis flushdb async
	assert_equal "$(redis debug reload nosave)" OK
	assert_equal "$(redis debug digest)" "$digest"

	# Debian links it with jemalloc, which must have been left idle.
	used=$(redis_field used_memory)
	(($(redis_field allocator_allocated) < used / 4))
	redis shutdown nosave
	trap - EXIT
	wait $!
	assert_served redis "$used"
}

test_git_packs_and_clones_a_history() {
	local commit

	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	git init -q -b main origin
	for commit in $(seq "$(amount 100)"); do
		printf '%s\n' 'commit refs/heads/main' \
			"committer test <test@example.org> $commit +0000" \
			'data 0' 'M 644 inline numbers' 'data <<END'
		seq "$commit" 7 50000
		echo END
	done >history
	on_pool 64M git -C origin fast-import --quiet <history
	on_pool 64M git -C origin repack -q -a -d -f --threads=4
	assert_served git 500000
	on_pool 32M git clone -q --no-local origin copy

	git -C copy fsck --strict
	assert_equal "$(git -C copy rev-list --count HEAD)" "$commit"
	seq "$commit" 7 50000 | cmp - copy/numbers
}

test_gcc_makes_the_same_code() {
	local source compile=(gcc -O2 -g -S -D_GNU_SOURCE -frandom-seed=1
		-I"$top/lib/include" -I"$top/lib" -I"$top/uapi" -I"$top")
	local sources=("$top"/lib/pool/*.c)

	for source in "$top/lib/core/units.c" \
		"${sources[@]::$(scale 0 "$(amount 1)")}"; do
		"${compile[@]}" "$source" -o glibc.s
		on_pool 48M "${compile[@]}" "$source" -o ours.s
		cmp glibc.s ours.s
		assert_served cc1 1000000
	done
}

tap_main "$@"
