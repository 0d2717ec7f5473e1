#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# MARK_CONFIG, the environment, and pools without the module.
#
# Runs on: host

# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

probe=$build/selftests/pool/programs/probe
export MARK_BACKEND=user

# configure LEVEL FIELDS [LIBRARY]: builds ./probe.
configure() {
	cc -D_GNU_SOURCE -DMARK_SM="$1" -DCONFIG="$2" -I"$top/lib/include" \
		-I"$top/lib" "$top/selftests/pool/programs/probe.c" ${3:+"$3"} \
		"$build/libmark.a" -Wl,-rpath,"$build" -o probe
}

test_the_environment_sizes_the_default_pool() {
	for size in 2M '2 MiB' 2048kb 0x200000; do
		MARK_HEAP=$size run 0 "$probe" stats
		assert_match "$stdout" '^2048 KiB bounded resident'
	done
	MARK_HEAP='' run 0 "$probe" alloc=20M stats
	refute_match "$stdout" bounded
}

test_a_bad_setting_ends_the_program_with_its_cause() {
	MARK_HEAP=1,5G run 125 "$probe" stats
	assert_match "$stderr" 'MARK_HEAP: "1,5G" is no size: a comma'
	MARK_HEAP=1M MARK_BACKEND=kernal run 125 "$probe" stats
	assert_match "$stderr" 'MARK_BACKEND.*auto, kernel, user'
	configure 4 '.heap_top = buffer'
	run 125 ./probe stats
	assert_match "$stderr" 'heap_bottom below heap_top'
}

test_the_program_comes_before_the_environment() {
	for library in "" "$build/libmark.so"; do
		configure 4 '.heap_size = 3 << 20' "$library"
		MARK_HEAP=1M run 0 ./probe stats
		assert_match "$stdout" '^3072 KiB'
	done
}

test_each_level_has_its_kind_of_default_pool() {
	local kinds=(alloc-only alloc-only alloc-only reuses reuses)

	for level in 0 1 2 3 4; do
		configure "$level" '.heap_size = 0'
		run 0 ./probe kind
		assert_equal "$stdout" "${kinds[level]}"
	done
	configure 0 '.heap_size = 0' "$build/libmark.so"
	run 0 ./probe kind
	assert_equal "$stdout" alloc-only
}

test_the_kind_can_be_switched_and_given_a_buffer() {
	local buffer='.heap_bottom = buffer, .heap_top = buffer + sizeof(buffer)'

	configure 2 ".heap_kind = MARK_KIND_SLIM, $buffer"
	run 0 ./probe kind
	assert_equal "$stdout" 'reuses buffer'
	configure 3 ".heap_kind = MARK_KIND_ALLOC_ONLY, $buffer"
	run 0 ./probe kind
	assert_equal "$stdout" 'alloc-only buffer'
}

test_an_alias_can_be_bound_to_another() {
	configure 3 '.external_pool = MARK_DEFAULT_POOL, .heap_size = 1 << 20' "$build/libmark.so"
	run 0 ./probe external stats
	assert_match "$stdout" '^1024 KiB bounded'
	configure 3 '.default_pool = MARK_REFUSING_POOL'
	run $((128 + 6)) ./probe alloc=8
	assert_match "$stderr" 'pool "default": refused'
	configure 3 '.default_pool = MARK_DEFAULT_POOL'
	run 125 ./probe stats
	assert_match "$stderr" 'cannot be itself'
}

test_a_pool_with_no_size_stops_at_the_limits() {
	configure 0 '.heap_size = 0'
	for program in ./probe "$probe"; do
		for limit in --data --as; do
			run $((128 + 6)) prlimit "$limit"=$((64 << 20)) "$program" exhaust
			assert_match "$stdout" '^(4[89]|5[0-9]|6[0-3]) MiB$'
			assert_match "$stderr" mark_storage_error
		done
	done
}

test_a_pool_with_no_size_finds_room_past_a_vast_mapping() {
	run 0 "$probe" reserve=4T alloc=20M read
	assert_equal "$stdout" kept
}

test_seals_work_without_the_module() {
	run $((128 + 11)) "$probe" arena=1M alloc=100 seal=1 write read tail
	assert_equal "$stdout" Kept
	run $((128 + 11)) "$probe" arena=1M alloc=100 seal=2 read write
	assert_equal "$stdout" kept
}

test_pinned_is_refused_without_the_module() {
	run 1 "$probe" pinned=1M
	assert_match "$stderr" 'MARK_BACKEND=user'
}

tap_main "$@"
