#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# mark_seal() as programs link it, with no markctl.
# Runs on: host

# shellcheck source=selftests/seal/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

test_an_arena_can_be_the_default_pool() {
	run 0 level0
	run 0 level0 reuse
	refute_match "$(nm --defined-only "$subjects/programs/level0")" \
		'mark_(heap|slim|fat|task|scratch|handler)_'
}

test_libmark_malloc_puts_malloc_under_the_seal() {
	export LD_PRELOAD=$build/libmark-malloc.so
	run 0 script malloc=1 atexit seal refused=1 free fork malloc=1 end
	MARK_LATE=report run 0 script seal malloc=1 calloc=1
	assert_match "$stderr" '2 late allocations'
	MARK_LATE=abort run 134 script scope=1 malloc=5
	assert_match "$stderr" '5 bytes in a MARK_NO_ALLOC_SCOPE'
}

test_python_can_load_libmark_and_seal() {
	run 0 /usr/bin/python3 -c "import ctypes
print(ctypes.CDLL('$build/libmark.so').mark_seal(0))"
	assert_equal "$stdout" 0
}

test_a_task_that_comes_after_the_seal_is_told_why_it_cannot() {
	cc -I"$top/lib/include" -x c - -L"$build" -lmark-malloc -lmark \
		-Wl,-rpath,"$build" -o late <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		#include <mark.h>

		int main(void)
		{
			struct mark_task_attr attr = { .name = "servo" };

			if (mark_seal(0) || mark_task_create(&attr, free, NULL))
				return 1;
			return puts(mark_last_error()) < 0;
		}
	END
	run 0 ./late
	assert_match "$stdout" '"servo": malloc\(\) is sealed'
}

tap_main "$@"
