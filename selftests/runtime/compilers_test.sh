#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The macros, the jump and the examples, as each compiler builds them.
#
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

flags=(-Wall -Wextra -Wshadow -Werror -D_GNU_SOURCE -I"$top/lib/include"
	-I"$top/selftests" -isystem "$build/kselftest")
compat=(-isystem "$top/lib/include/mark/compat" -finstrument-functions)
hardened=(-D_FORTIFY_SOURCE=3 -fstack-protector-strong)
[[ $(uname -m) != x86_64 ]] || hardened+=(-fcf-protection)
library=$build/libmark.a

# passes TEST COMPILER FLAGS...
passes() {
	"${@:2}" "${flags[@]}" -Wno-unused-parameter \
		"$top/selftests/runtime/$1_test.c" "$library" -lm -o "$1"
	"./$1"
}

# check COMPILER FLAGS...
check() {
	passes exception "$@"
	passes overflow "$@" -fstack-clash-protection
	passes compat "$@" "${compat[@]}"
}

# examples COMPILER FLAGS...
examples() {
	local name source

	for name in exception volatile secondary frame task delay protected; do
		source=$top/Documentation/examples/$name
		"$@" "${flags[@]}" -Wno-unused-parameter "$source.c" "$library" -o "$name"
		"./$name" | diff - "$source.out"
	done
}

test_gcc_O0() { check gcc -O0; }
test_gcc_O1_fortified() { check gcc -O1 -D_FORTIFY_SOURCE=2; }
test_gcc_O3_hardened() { check gcc -O3 "${hardened[@]}"; }
test_clang_O0() { check clang -O0; }
test_clang_O1() { check clang -O1; }
test_clang_O2_fortified() { check clang -O2 -D_FORTIFY_SOURCE=2; }

test_clang_O3_hardened_with_the_shared_library() {
	library=$build/libmark.so
	check clang -O3 "${hardened[@]}" -Wl,-z,now,-rpath,"$build"
}

test_examples_print_the_same_however_they_are_built() {
	examples gcc -O0
	examples gcc -O2 "${hardened[@]}"
	examples clang -O2
}

# As distributions build it. One object without the note turns CET off for all.
test_hardened_library_keeps_the_protection() {
	env -u MAKEFLAGS make -s -C "$top" O="$PWD" CFLAGS="-O2 ${hardened[*]}" "$PWD/libmark.a" >/dev/null
	library=libmark.a
	check gcc -O2 "${hardened[@]}"
	[[ $(uname -m) != x86_64 ]] ||
		assert_match "$(readelf -n obj/archive/lib/core/context.o)" 'IBT, SHSTK'
}

tap_main "$@"
