#!/bin/bash
# SPDX-License-Identifier: MIT
# guest.sh BUILD PROGRAM...: run each under each profiler, and leave the results
# in BUILD/bench/profile. Nothing is written there while a program runs.
set -euo pipefail

build=$1
shift
workload=$(realpath "${0%/*}/../heap/program")
stopwatch=$build/bench/profile-stopwatch.so
hz=10000

# timed NAME PRELOAD [COMMAND...]
timed() {
	setarch -R "$workload" "$program" "${@:3}" env LD_PRELOAD="$stopwatch $2" \
		3>"$program.$1.window" 2>"$program.$1.log"
}

record() {
	timed "$1" "" perf record -q -B -N --no-bpf-event --synth=no -k mono \
		-e task-clock -F $hz -m 16M -o "$program.$1" "${@:2}" --
}

export TMPDIR=/dev/shm
cd "$(mktemp -d /dev/shm/XXXXXX)"
for program; do
	# The first run reads the program's files from the host.
	timed bare ""
	timed bare ""
	MARK_PROFILE=$program.markpool MARK_PROFILE_HZ=$hz \
		timed markpool "$build/libmark-profile.so"
	record perf-g -g
	record perf-dwarf --call-graph dwarf
	# Its highest rate, which only the wall clock's timer reaches.
	CPUPROFILE=$program.gperftools CPUPROFILE_FREQUENCY=4000 CPUPROFILE_REALTIME=1 \
		timed gperftools libprofiler.so.0
	cp "$program".* "$build/bench/profile"
	rm "$program".*
done
