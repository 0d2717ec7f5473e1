#!/bin/bash
# SPDX-License-Identifier: MIT
# guest.sh BUILD: in the guest, run the loop on each allocator, each time in a
# cgroup that is full. Leaves the samples in BUILD/bench/gain/.
set -eu

build=$1
loop=$build/bench/gain-loop
mimalloc=$(ldconfig -p | awk '/libmimalloc\.so/ { print $NF; exit }')

# Reading a hole fills the page cache without I/O, which would take the host's
# time. So would evicted code: charged to us, it is out of the cgroup's reach.
holes=/run/scratch/holes
cat "$loop" "$mimalloc" "$build"/libmark{,-malloc}.so >/dev/null
echo full >/sys/kernel/debug/sched/preempt

# measure NAME MODE [VARIABLE=VALUE...]
measure() {
	local group=/sys/fs/cgroup/$1

	truncate -s 1G $holes
	mkdir "$group"
	echo 48M >"$group/memory.max"
	(
		echo 0 >"$group/cgroup.procs"
		dd if=$holes of=/dev/null bs=1M skip=900 count=64 status=none
		exec env "${@:3}" "$loop" "$2" $holes
	) >"$build/bench/gain/$1"
	if (($(sed -n 's/^pgsteal //p' "$group/memory.stat") < 20000)); then
		echo "$1: memory was not short" >&2
		exit 1
	fi
	rm $holes
}

measure glibc plain
measure glibc+mlockall mlockall
measure mimalloc plain LD_PRELOAD="$mimalloc"
measure markpool seal LD_PRELOAD="$build/libmark-malloc.so" MARK_HEAP=8M \
	MARK_BACKEND=kernel
