#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The public headers and their macros are quiet under a strict project's flags.
# Runs on: host
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

flags=(-Wall -Wextra -pedantic -Werror -I"$top/lib/include" -I"$top/uapi")
macros=$top/selftests/install/subjects/macros.c

test_in_c() {
	local compiler source

	for compiler in gcc clang; do
		$compiler "${flags[@]}" -std=c11 -O2 -fPIC -c "$macros"
		$compiler "${flags[@]}" -std=gnu2x -fsyntax-only "$macros"
	done
	for source in "$top"/Documentation/examples/*.c; do
		gcc "${flags[@]}" -Wno-unused-parameter -Wno-format -D_GNU_SOURCE \
			-isystem /usr/include/rcutils -fsyntax-only "$source"
	done
}

test_in_cxx() {
	local compiler standard

	for compiler in g++ clang++; do
		for standard in 17 20; do
			$compiler "${flags[@]}" -std=c++"$standard" -fsyntax-only \
				-include mark.hpp -include mark/pmr.hpp -x c++ "$macros"
		done
		$compiler "${flags[@]}" -std=c++17 -fsyntax-only \
			"$top/Documentation/examples/application_cxx.cpp"
	done
}

test_each_header_stands_alone_at_the_lowest_level_and_the_highest() {
	local header level

	for header in "$top"/lib/include/mark/*.h "$top"/uapi/linux/*.h; do
		printf '#include "%s"\ntypedef int something;\n' "$header" >"${header##*/}.c"
	done
	for level in 0 4; do
		gcc "${flags[@]}" -std=c11 -DMARK_SM="$level" -fsyntax-only ./*.c
	done
	clang "${flags[@]}" -std=c11 -fsyntax-only ./*.c
}

tap_main "$@"
