#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What a baseline from `show --format allow` goes on accepting, and what it does not.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# vendor VERSION [PADDING]: a stripped library that allocates in a private function.
vendor() {
	cc -shared -fPIC -O1 -s -Wl,-soname,"libvendor.so.$1" -o "libvendor.so.$1" -x c - <<-EOF
		#include <stdlib.h>
		void *volatile block;
		${2:-}
		static __attribute__((noinline)) void grow(void) { block = malloc(9); }
		void vendor_poll(void) { grow(); block = 0; }
	EOF
	library=$PWD/libvendor.so.$1
}

# build [OPTION...]: known.cpp, whose lines move further down at each build.
build() {
	padding+=$'\n\n'
	cat - "$here/subjects/known.cpp" <<<"$padding" >known.cpp
	c++ -g "$@" known.cpp "$library" -Wl,-rpath,"$PWD" -o known
}

# check STATUS [OPTION...]: run it with the baseline.
check() {
	run "$1" markctl run --seal main --allow known.allow -o again "${@:2}" -- ./known
}

accept() {
	run 3 markctl run --seal main -o run "$@"
	markctl show run --format allow >known.allow
}

start() {
	vendor 1
	build "$@"
	accept -- ./known
}

entries() {
	grep -v '^#' "${1:-known.allow}"
}

failing() {
	markctl show again --format allow --allow known.allow | entries -
}

test_entries_name_the_callee_the_function_and_two_callers() {
	start -O0
	assert_equal "$(entries)" \
		'alloc at [allocate] < descend < main (1 site)
alloc at [allocate] < keep < Arm::update < main (1 site)
alloc at [allocate] < main (1 site)
alloc at std::vector<...>::push_back < (anonymous namespace)::History<...>::add < main::{lambda()}::operator() < main (1 site)
alloc at strdup < Arm::update < main (1 site)
alloc at vendor_poll < main (1 site)'
}

test_baseline_survives_moved_lines_other_types_and_a_new_library() {
	start -O0
	vendor 2 'int vendor_new(int a) { return a * 41; }'
	build -O0 -DELEMENT=double -DEARLIER_LAMBDA -DDEPTH=9
	check 0
	refute_match "$stderr" 'stale'
	check 0 --pin
	check 0 --late abort
}

test_baseline_survives_inlining_and_its_end() {
	start -O0
	build -O2
	check 0
	refute_match "$stderr" 'stale'
	accept -- ./known
	assert_match "$(entries)" '< add < operator\(\) < main'
	build -O0
	check 0
}

test_new_callee_of_an_accepted_function_fails() {
	start -O2
	build -O2 -DNEW_CALLEE
	check 3
	assert_match "$stderr" 'LATE: 1 allocation after'
	assert_equal "$(failing)" 'alloc at [allocate] < Arm::update < main (1 site)'
	check 134 --late abort
}

test_new_caller_of_an_accepted_wrapper_fails() {
	start -O2
	build -O2 -DNEW_CALLER
	check 3
	assert_equal "$(failing)" 'alloc at [allocate] < keep < main (1 site)'

	echo 'alloc at [allocate] < keep' >>known.allow
	check 0
}

test_second_call_of_the_same_function_fails() {
	start -O2
	build -O2 -DSECOND_CALL
	check 3
	assert_match "$stderr" 'a site is new, as there are 2 and not 1 of "alloc at strdup < Arm::update < main"'

	# What the old baseline accepted is in the next one too.
	markctl show again --format allow >known.allow
	check 0
	build -O2
	check 0
	assert_match "$stderr" 'stale entry: only 1 of 2 sites matched "alloc at strdup'
}

test_stale_entries_are_reported_by_run_and_by_show() {
	local stale='--allow: stale entry: nothing matched "alloc at vendor_poll < main"'

	start -O0
	build -O0 -DFIXED
	check 0
	assert_match "$stderr" "$stale"
	run 3 markctl run --seal main -o plain -- ./known
	run 0 markctl show plain --allow known.allow
	assert_match "$stdout" "$stale"
	run 0 markctl show plain --allow known.allow --format junit
	assert_equal "$stderr" "markctl: $stale"
}

test_stripped_program_gets_addresses_and_a_warning() {
	vendor 1
	build -O0 -s
	run 3 markctl run --seal main -o run -- ./known
	run 0 markctl show run --format allow
	assert_match "$stdout" 'alloc at strdup < known\+0x[0-9a-f]+ < known\+0x'
	assert_match "$stderr" 'hold for this build alone'
	echo "$stdout" >known.allow
	check 0
	build -O0 -s -DNEW_CALLEE
	check 3
}

test_rust_survives_new_hashes_and_fails_on_a_new_site() {
	rustc -g -O "$here/subjects/known.rs" -o known
	accept -- ./known
	assert_match "$(entries)" '< <known::Meter as known::Node>::tick'
	cat - "$here/subjects/known.rs" <<<$'\n\n' >known.rs
	rustc -g -O -C metadata=other known.rs
	check 0
	rustc -g -O --cfg more known.rs
	check 3
}

test_call_that_several_sensors_see_is_one_entry() {
	cc -g -O0 -o known -x c - <<-EOF
		#include <unistd.h>
		void tick(void) { usleep(2000); }
		int main(void) { tick(); tick(); }
	EOF
	accept --within tick -- ./known
	assert_equal "$(entries)" 'block at usleep < tick < main (1 site)'
	run 0 markctl run --within tick --allow known.allow -- ./known
}

test_entry_accepts_its_own_kind_alone() {
	craft_run
	markctl show run --format allow >known.allow
	assert_equal "$(entries | grep -v ^alloc)" 'fault at log_state < loop < main'
	run 0 markctl show run --allow known.allow
	entries | sed 's/^fault at/lock at memset </' >other.allow
	run 3 markctl show run --allow other.allow
	assert_match "$stdout" 'LATE: 16 page faults after'
}

test_any_name_comes_back_as_itself() {
	local name

	for name in "$hostile" 'operator*' '?' '# a #b' ' a ' 'a < b' '<' '(2 sites)' \
		'a (1 site)' $'a\xc2\xa0b' 'a::' ''; do
		craft_run ".frames.log.function = $(jq -n --arg it "$name" '$it') |
			.frames.main.function = .frames.log.function + \"(1 site)\""
		markctl show run --format allow >known.allow
		run 0 markctl show run --allow known.allow
		refute_match "$stdout" 'stale|nothing matched'
		craft_run
		run 3 markctl show run --allow known.allow
	done
}

test_baseline_says_what_it_cannot_accept() {
	craft_loops '.processes[0].dropped.alloc = 5'
	run 0 markctl show run --format allow
	assert_match "$stderr" 'dropped for want of room.*missed deadline'
	echo "$stdout" >known.allow
	run 3 markctl show run --allow known.allow
	assert_match "$stdout" 'LATE: [0-9]+ missed deadlines and 5 allocations'
}

test_run_that_was_not_checked_gives_no_baseline() {
	craft_run '.refusals = ["app is static"]'
	run 125 markctl show run --format allow
	assert_equal "$stdout$stderr" 'markctl: run gives no baseline, as it was not checked: app is static'
	craft_run '.processes[0] |= (.sealed = false | .events = [])'
	run 125 markctl show run --format allow
}

test_damaged_entry_is_named() {
	craft_run
	echo 'alloc at strdup' >bad.allow
	run 125 markctl show run --allow bad.allow
	assert_equal "$stderr" 'markctl: --allow: bad.allow: "alloc at strdup": an entry is "alloc at CALLEE < FUNCTION", and up to two of " < CALLER"'
	echo 'alloc at strdup < log_state (2 stes)' >bad.allow
	run 125 markctl show run --allow bad.allow
	assert_match "$stderr" 'written "\(2 sites\)"'
}

tap_main "$@"
