#!/bin/bash
# SPDX-License-Identifier: MIT
# Run the loop in the guest; print its figures, and plot $O/bench/gain.svg.
set -euo pipefail

here=$(realpath "${0%/*}")
build=$(realpath "$O")
names=(glibc glibc+mlockall mimalloc markpool)

# sorted KIND FILE: the samples of that kind, fastest first.
sorted() {
	grep "^$1 " "$2" | sort -k2n
}

figures() {
	sorted cycle "$1" | awk -v OFS='\t' -v who="$1" '
		{ us[NR] = $2 / 1000; faults += $3 }
		END {
			print "gain faults", "in the loop", who, "faults", faults
			print "gain", "median cycle", who, "us", us[int(NR * .5)]
			print "gain", "99th percentile", who, "us", us[int(NR * .99)]
			print "gain", "99.9th percentile", who, "us", us[int(NR * .999)]
			print "gain", "slowest cycle", who, "us", us[NR]
		}'
	sorted fork "$1" | awk -v OFS='\t' -v who="$1" '
		{ us[NR] = $2 / 1000 }
		END { print "gain", "median fork", who, "us", us[int(NR * .5)] }'
}

# Microseconds, and the share of cycles that took as long, at some 200 points.
tail_of() {
	sorted cycle "$1" | tac | awk -v count="$(grep -c ^cycle "$1")" '
		NR >= at || NR == count { print $2 / 1000, NR / count; at = NR * 1.03 }'
}

mkdir -p "$build/bench/gain"
"$here/../../vm" --icount -- "$here/guest.sh" "$build" </dev/null >&2
cd "$build/bench/gain"
for name in "${names[@]}"; do
	figures "$name"
	tail_of "$name" >"$name.tail"
done
gnuplot -e "names = '${names[*]}'" "$here/tail.gnuplot" >../gain.svg
