#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# How --within finds a function, gets into it, and sees it end.
# Runs on: host

# shellcheck source=selftests/within/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

rack=(rack 1 "$here/gain.so" names)

test_names_as_people_write_them() {
	local name expected

	assert_match "$(nm "$here/gain.so")" 'render\.isra\.0'
	while IFS='|' read -r name expected; do
		check 3 --forbid alloc --within "$name" "${rack[@]}"
		assert_equal "$name: $(sizes)" "$name: $expected"
	done <<-EOF
		run|11 12 13 14
		gain.so:render|13
		ga*:connect|15
		dsp::Filter<float>::tick|11 12
		gain:Filter::tick|11 12
		tick|11 12
		Filter<float>::tick(float *)|11
	EOF
}

test_names_with_an_abi_tag_or_the_word_operator() {
	local name

	c++ -g -x c++ - -o tagged <<-'END'
		#include <cstdlib>
		#include <string>

		void *kept;
		template <class T> struct linear_operator {
			static void apply() { kept = malloc(31); }
		};
		std::string describe() { kept = malloc(31); return ""; }
		int main() { linear_operator<int>::apply(); describe(); }
	END
	for name in describe 'describe[abi:cxx11]' linear_operator::apply; do
		check 3 --forbid alloc --within "$name" ./tagged
		assert_equal "$name: $(sizes)" "$name: 31"
	done
}

test_baseline_keeps_a_plugin_without_lines_from_being_aborted() {
	local command=(rack 1 ./bare.so names)

	strip --strip-debug -o bare.so "$here/gain.so"
	run 3 markctl run --forbid alloc --within run -o known.run "${command[@]}"
	markctl show known.run --format allow >known.allow
	check 0 --forbid alloc --within run --late abort --allow known.allow "${command[@]}"
}

test_a_library_that_has_no_start_up_code() {
	cc -shared -fPIC -g -nostartfiles -w -x c - -o bare.so <<-'END'
		#include <stdlib.h>

		void *kept;
		static void run(void) { kept = malloc(21); }
		void *connect(void) { return run; }
	END
	check 3 --forbid alloc --within run rack 1 "$here/gain.so" nothing ./bare.so any
	assert_equal "$(sizes)" 21
}

test_fibers_that_are_in_the_function_at_once() {
	local order

	for order in 1010 1001 0101 0110; do
		check 3 --forbid alloc --within run fibers "$order"
		assert_equal "$order: $(sites alloc checked)" "$order: alloc run 2 21"
		refute_match "$stderr" 'lost track'
	done
}

test_a_call_that_ends_on_another_thread_is_no_pass() {
	cc -g -pthread -x c - -o migrant <<-'END'
		#include <pthread.h>
		#include <ucontext.h>

		static ucontext_t host, fiber;
		static char stack[1 << 18];

		void run(void) { swapcontext(&fiber, &host); }
		void *resume(void *unused) { swapcontext(&host, &fiber); return 0; }

		int main(void)
		{
			pthread_t thread;

			getcontext(&fiber);
			fiber.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
			fiber.uc_link = &host;
			makecontext(&fiber, run, 0);
			pthread_create(&thread, 0, resume, 0);
			pthread_join(thread, 0);
			resume(0);
		}
	END
	check 125 --forbid alloc --within run ./migrant
	assert_match "$stderr" 'lost track of a call'
}

test_deep_recursion() {
	local way

	for way in return throw; do
		check 3 --forbid alloc --within process jumps "$way" 100
		refute_match "$(sizes)" '\b2[01]\b'
		refute_match "$stderr" 'lost track'
	done
	check 0 --forbid alloc --within process jumps longjmp 100
}

test_several_functions() {
	check 3 --forbid alloc --within render --within connect "${rack[@]}"
	assert_equal "$(sizes)" '13 15'
	# One that is called only from inside another has been called.
	check 3 --forbid alloc --within render --within run "${rack[@]}"
	assert_match "$stderr" 'checked 3 calls'
}

test_an_address_in_a_stripped_library() {
	local address

	address=$(nm "$here/gain.so" | sed -n 's/^0*\(.*\) t run$/\1/p')
	strip -o bare.so "$here/gain.so"
	check 125 --within bare:run rack 1 ./bare.so names
	assert_match "$stderr" 'strip removes'
	check 3 --forbid alloc --within "bare.so+0x$address" rack 1 ./bare.so names
	assert_equal "$(sizes)" '11 12 13 14'
}

test_a_rust_method_and_its_panic() {
	check 3 --forbid alloc --within Meter::process meter
	assert_equal "$stdout" $'3001\ntrue\nSome(1)'
	assert_match "$(sizes)" 3001
	refute_match "$(sizes)" 3002
}

test_what_was_not_checked_is_no_pass() {
	local name expected

	while IFS='|' read -r name expected; do
		run 125 markctl run --within run --within "$name" rack 1 "$here/gain.so" nothing
		assert_match "$stderr" "$expected"
	done <<-EOF
		rendre|no function has that name; the nearest: render
		Filter::tock|the nearest: dsp::Filter::tick
		render|render in gain.so was never called
		mix|inlined in 1 place
		delay:run|no such library was loaded
		gain.so+0x1|no function starts at that address
		gain:|is not .LIBRARY:.FUNCTION
	EOF
	check 125 --within run --seal 1000s "${rack[@]}"
	assert_match "$stderr" 'never called after the seal'
}

test_each_way_out() {
	local program way expected

	for program in jumps jumps-llvm; do
		while read -r way expected; do
			check 3 --forbid alloc --within process "$program" "$way"
			assert_equal "$stdout" "$("$program" "$way")"
			assert_match "$program $way: $(sizes)" ": $expected"
			refute_match "$program $way: $(sizes)" '\b2[01]\b'
		done <<-EOF
			return 10 11$
			bounce 10 11$
			throw 10 1
			backtrace .*10 11
		EOF
		check 0 --forbid alloc --within process "$program" longjmp
		assert_match "$stderr" 'checked 2 calls'
	done
	check 0 --forbid alloc --within process jumps exit
	assert_equal "$stdout" 'done 0'
}

test_diverted_functions_do_what_they_did() {
	local program options

	mapfile -t options < <(nm "$here/shapes" | sed -n 's/.* shape_/--within=shape_/p')
	for program in shapes shapes-not-pie; do
		check 0 --forbid alloc "${options[@]}" "$program"
		assert_equal "$stdout" '1 9 3 1 4 0 5 7 8 0 2 120.75'
		assert_match "$stderr" 'checked 11 calls'
	done
}

test_a_function_that_cannot_be_diverted_is_left_alone() {
	check 125 --within early_call --within crowded shapes
	assert_equal "$stdout" "$(shapes)"
	assert_match "$stderr" 'early_call in shapes, as its first instructions cannot be moved'
	assert_match "$stderr" 'crowded in shapes, as it is shorter than a jump'
}

tap_main "$@"
