#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A thread's teardown is excused, and nothing else is, with real compilers.
# Runs on: host

# shellcheck source=selftests/markctl/common.sh
. "${0%/*}/common.sh"

# late_frees [ARGUMENT]: how many "ending" makes, but for Rust's before its main.
# Its allocations make it late in any case.
late_frees() {
	run 3 markctl run --seal main -o run -- ./ending "$@"
	query run '[.processes[].sites[] | select(.action == "free" and .phase == "checked") |
		select([.stack[].function] | tostring |
			test("begin_short_backtrace") or (test("lang_start") | not)) |
		.count] | add // 0'
}

# expect_cxx HOW=FREES...
expect_cxx() {
	local each

	for each in "$@"; do
		assert_equal "${each%=*}=$(late_frees "${each%=*}")" "$each"
	done
}

cxx() {
	"$@" -o ending "$here/subjects/ending.cpp"
}

# expect_rust FLAGS HOW=FREES...
expect_rust() {
	local each

	for each in "${@:2}"; do
		# shellcheck disable=SC2086 # the flags are several words
		HOW=${each%=*} /usr/bin/rustc $1 -o ending "$here/subjects/ending.rs"
		assert_equal "${each%=*}=$(late_frees)" "$each"
	done
}

# without_debug_file FILE: a copy here, with a build id that finds no symbols.
without_debug_file() {
	local id

	id=$(readelf -n "$1" | awk '/Build ID/ { print $3 }')
	perl -0777 -pe "s/\Q\${\pack 'H*', '$id'}\E/'x' x 20/e" "$1" >"${1##*/}"
	chmod +x "${1##*/}"
}

test_joining_in_a_stripped_libc() {
	local loader

	cxx g++ -O2
	expect_cxx large=0 signal=1
	loader=$(ldd ending | awk '/ld-linux/ { print $1 }')
	without_debug_file "$loader"
	without_debug_file "$(ldd ending | awk '/libc\.so/ { print $3 }')"
	cxx g++ -O2 "-Wl,-rpath,$PWD,--dynamic-linker,$PWD/${loader##*/}"
	expect_cxx large=0 signal=1
}

test_static_libstdcxx() {
	cxx g++ -O2 -static-libstdc++
	expect_cxx idle=0 captures=0 last=1 inlined=1 signal=1
}

test_libcxx_with_debug_information() {
	cxx clang++ -stdlib=libc++ -O2 -g
	expect_cxx idle=0 captures=0 last=1 inlined=1 signal=1
}

test_libcxx_without_debug_information() {
	cxx clang++ -stdlib=libc++ -O2 -fstack-protector-all
	expect_cxx idle=0 last=1 inlined=1 signal=1
	cxx clang++ -stdlib=libc++ -O0
	expect_cxx idle=0 captures=0 last=1 inlined=1
}

test_rust_with_debug_information() {
	expect_rust "-O -g" idle=0 captures=0 last=1 job=1
}

test_rust_without_debug_information() {
	expect_rust -O idle=0 last=1
}

tap_main "$@"
