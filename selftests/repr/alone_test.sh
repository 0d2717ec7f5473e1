#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# <mark/repr.h> in every kind of build, with libmark and without.
# Runs on: host
# shellcheck source=selftests/tap.sh
source "${BASH_SOURCE[0]%/*}/../tap.sh"

flags=(-Wall -Wextra -Wshadow -Werror -I"$top/lib/include")
program=$top/selftests/repr/programs/reading.c
message='reading_set_level: 101 is not in 0 \.\. 100'

test_needs_no_library() {
	local compiler

	for compiler in 'gcc -std=c11 -O0' 'gcc -O3 -flto' 'clang -std=c11 -O2' \
		'g++ -std=c++17 -O2 -x c++' 'clang++ -std=c++17 -x c++'; do
		$compiler "${flags[@]}" "$program" -o reading
		run 0 ./reading 100
		assert_equal "$stdout" "100 BUSY 2.5"
		run 134 ./reading 101
		if [[ $compiler == *++* ]]; then
			assert_match "$stderr" "mark::error.*$message"
		else
			assert_match "$stderr" "reading.c:[0-9]+: mark_constraint_error: $message"
		fi
	done
}

# Nothing in the handler names what the header refers to weakly.
test_handler_catches_however_libmark_is_linked() {
	local library

	cat >handler.c <<-'END'
		#include <stdio.h>
		#include <mark/exception.h>
		int reading_main(int argc, char **argv);
		int main(int argc, char **argv)
		{
			MARK_TRY {
				reading_main(argc, argv);
			} MARK_CATCH_ALL(e) {
				printf("%s: %s\n", e->exception->name, e->message);
			} MARK_END;
		}
	END
	gcc "${flags[@]}" -O2 -Dmain=reading_main -c "$program" -o reading.o
	for library in "$build/libmark.a" "-static $build/libmark.a" \
		"-Wl,--as-needed,-rpath,$build $build/libmark.so"; do
		# shellcheck disable=SC2086
		gcc "${flags[@]}" -O2 handler.c reading.o $library -o reading
		run 0 ./reading 101
		assert_match "$stdout" "^mark_constraint_error: $message"
	done
}

# Results that nothing uses would let the compiler drop any ordinary access.
test_mapped_object_is_accessed_once_a_word() {
	local compiler

	cat >device.c <<-'END'
		#include <mark/repr.h>
		MARK_MAPPED(pair, uint64_t, 32);
		void touch(volatile struct pair *device)
		{
			pair_read(device);
			pair_write(device, 0);
			pair_write(device, 0);
		}
	END
	for compiler in gcc clang; do
		$compiler "${flags[@]}" -O3 -S device.c
		assert_equal "$(grep -cE '\(%rdi\)|\[x0' device.s)" 6
	done
}

tap_main "$@"
