#!/bin/bash
# SPDX-License-Identifier: MIT
# Profile real programs in the guest, and work out the figures here.
set -euo pipefail

here=$(realpath "${0%/*}")
build=$(realpath "$O")
results=$build/bench/profile
programs=(sqlite3 jq lua)

report() {
	printf '%s\t%s\t%s\t%s\t%s\n' "$1" "$program" "$who" "$2" "$(awk "BEGIN { print $3 }")"
}

# Under -icount a nanosecond is an instruction.
instructions() {
	cut -d' ' -f2 "$results/$program.$1.window"
}

# Prints the number of samples, and of those whose stack is whole, if known.
count_samples() {
	local file=$results/$program.$who

	case $who in
	markpool)
		"$build/markctl" show "$file" --format folded |
			awk '{ all += $NF } !/^\[cut short\]/ { whole += $NF } END { print all, whole }'
		;;
	gperftools)
		sed -n 's|^PROFILE: interrupts.* = \([0-9]*\)/.*|\1|p' "$file.log"
		;;
	*)
		perf script -i "$file" -F tid,ip,sym --no-inline --max-stack 512 \
			--time "$(cut -d' ' -f1 "$file.window")" 2>/dev/null |
			awk -v RS= '/__libc_start_|_dl_init/ { whole++ } END { print NR, whole + 0 }'
		;;
	esac
}

"$build/bench/profile-tables"
mkdir -p "$results"
"$here/../../vm" --icount -- "$here/guest.sh" "$build" "${programs[@]}" </dev/null >&2
for program in "${programs[@]}"; do
	for who in markpool perf-g perf-dwarf gperftools; do
		read -r samples whole < <(count_samples)
		report "sample cost" instructions \
			"($(instructions $who) - $(instructions bare)) / $samples"
		report "profile size" "B a sample" "$(wc -c <"$results/$program.$who") / $samples"
		[[ -z $whole ]] || report "whole stacks" % "100 * $whole / $samples"
	done
done
rm -r "$results"
