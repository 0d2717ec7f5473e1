#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A wrong clause does not compile, and the first error names it.
# Runs on: host
# shellcheck source=selftests/tap.sh
source "${BASH_SOURCE[0]%/*}/../tap.sh"

low=MARK_LOW_ORDER_FIRST

# compile COMPILER DECLARATIONS
compile() {
	"$1" -fsyntax-only -Wall -Wextra -I"$top/lib/include" \
		-include mark/repr.h -x c - <<<"$2;"
}

# refused MESSAGE WRONG RIGHT: the nearest right declaration must compile.
refused() {
	local compiler

	for compiler in gcc clang; do
		run 1 compile "$compiler" "$2"
		assert_match "$(grep -m1 'error:' <<<"$stderr")" "$1"
	done
	run 0 compile gcc "$3"
	assert_equal "$stderr" ""
}

enum() {
	printf '#define L(X) %s\nMARK_ENUM(e, L)' "$1"
}

# record COMPONENTS [SIZE]
record() {
	echo "MARK_RANGE(small, 100, 101); MARK_RANGE(minus, -5, 3);"
	echo "MARK_PACKED_ARRAY(bits, bool, 12, $low);"
	echo "MARK_PACKED_ARRAY(big, bool, 12, MARK_HIGH_ORDER_FIRST);"
	printf '#define L(X) %s\nMARK_RECORD(r, L, %s, %s)' "$1" "${2:-128}" "$low"
}

packed() {
	printf '#define L(X) %s\nMARK_PACKED_RECORD(r, L, %s)' "$1" "$low"
}

test_enumeration_values_must_increase() {
	local message='enumeration clause of e: the values must increase'

	refused "$message" "$(enum 'X(A, 2) X(B, 1)')" "$(enum 'X(A, 1) X(B, 2)')"
	refused "$message" "$(enum 'X(A, 1) X(B, 1)')" "$(enum 'X(A, -1) X(B, 1u)')"
}

test_enumeration_values_must_be_within_int() {
	local message='enumeration clause of e: a value is outside int'

	refused "$message" "$(enum 'X(A, 0x80000000)')" "$(enum 'X(A, INT_MAX)')"
	refused "$message" "$(enum 'X(A, INT_MIN - 1L)')" "$(enum 'X(A, INT_MIN)')"
}

test_size_clause_must_hold_the_range_without_bias() {
	local message='size clause of t: too few bits'

	refused "$message" 'MARK_SIZED_RANGE(t, 100, 101, 6)' \
		'MARK_SIZED_RANGE(t, 100, 101, 7)'
	refused "$message" 'MARK_SIZED_RANGE(t, -1, 255, 8)' \
		'MARK_SIZED_RANGE(t, 0, 255, 8)'
	refused 'size clause of t: too many bits' \
		'MARK_SIZED_RANGE(t, 0, 1, 65)' 'MARK_SIZED_RANGE(t, 0, 1, 64)'
}

test_range_must_be_whole_ordered_and_within_64_bits() {
	refused 'range of t: a bound is not an integer' \
		'MARK_RANGE(t, 0, 1.5)' 'MARK_RANGE(t, 0, 1e3)'
	refused 'range of t: the first is above the last' \
		'MARK_RANGE(t, 1, 0)' 'MARK_RANGE(t, 0, 0)'
	refused 'range of t: needs more than 64 bits' \
		'MARK_RANGE(t, -1, UINT64_MAX)' 'MARK_RANGE(t, 0, UINT64_MAX)'
}

test_components_may_not_overlap() {
	local first='X(a, uint16_t, 0, 0, 15) X(b, bool, 9, 0, 0)'

	refused 'component clause of r.a: overlaps another component' \
		"$(record "$first X(c, bool, 1, 7, 7)")" \
		"$(record "$first X(c, bool, 1, 8, 8)")"
}

test_component_must_hold_its_range() {
	refused 'component clause of r.a: too few bits for small' \
		"$(record 'X(a, small, 0, 0, 5)')" "$(record 'X(a, small, 0, 0, 6)')"
	refused 'component clause of r.a: too few bits for minus' \
		"$(record 'X(a, minus, 0, 0, 2)')" "$(record 'X(a, minus, 0, 0, 3)')"
	refused 'component clause of r.a: too few bits for bits' \
		"$(record 'X(a, bits, 0, 0, 10)')" "$(record 'X(a, bits, 0, 0, 11)')"
	refused 'component clause of r.a: too few bits for unsigned' \
		"$(record 'X(a, unsigned, 0, 7, 0)')" "$(record 'X(a, unsigned, 0, 7, 7)')"
	refused 'component clause of r.a: too many bits for unsigned' \
		"$(record 'X(a, unsigned, 0, 0, 32)')" "$(record 'X(a, unsigned, 0, 0, 31)')"
}

test_component_must_lie_within_the_record() {
	refused 'size clause of r: a lies past it' \
		"$(record 'X(a, bool, 1, 4, 4)' 12)" "$(record 'X(a, bool, 1, 4, 4)' 13)"
	refused 'component clause of r.a: a negative position or bit' \
		"$(record 'X(a, bool, -1, 0, 0)')" "$(record 'X(a, bool, 0, 0, 0)')"
}

test_float_must_be_whole_and_on_a_byte() {
	refused 'component clause of r.a: a float takes 32 bits, and a double 64' \
		"$(record 'X(a, float, 0, 0, 39)')" "$(record 'X(a, double, 0, 0, 63)')"
	refused 'component clause of r.a: float must start on a byte boundary' \
		"$(record 'X(a, float, 0, 1, 32)')" "$(record 'X(a, float, 0, 8, 39)')"
	refused 'component clause of r.b: float must start on a byte boundary' \
		"$(packed 'X(a, bool) X(b, float)')" "$(packed 'X(b, float) X(a, bool)')"
}

test_nested_record_must_be_on_a_byte() {
	local inner=$'#define I(X) X(x, uint8_t)\n'"MARK_PACKED_RECORD(in, I, $low);"

	refused 'component clause of r.a: in must start on a byte boundary' \
		"$inner$(record 'X(a, in, 0, 4, 11)')" "$inner$(record 'X(a, in, 1, 0, 7)')"
	refused 'component clause of r.a: big ends within a byte, in the other bit order' \
		"$(record 'X(a, big, 0, 0, 11)')" "$(record 'X(a, bits, 0, 0, 11)')"
}

test_array_must_hold_its_elements() {
	refused 'component size clause of a: too few bits for uint8_t' \
		"MARK_ARRAY(a, uint8_t, 4, 7, $low)" "MARK_ARRAY(a, uint8_t, 4, 9, $low)"
	refused 'size clause of a: no bits' \
		"MARK_PACKED_ARRAY(a, bool, 0, $low)" "MARK_PACKED_ARRAY(a, bool, 1, $low)"
	refused 'size clause of a: 256 MiB or more' \
		"MARK_PACKED_ARRAY(a, uint8_t, 1 << 28, $low)" \
		"MARK_PACKED_ARRAY(a, uint8_t, (1 << 28) - 1, $low)"
}

test_address_must_be_aligned() {
	local word='MARK_MAPPED(word, uint32_t, 32)'

	refused 'address clause of o: null or misaligned' \
		"$word; MARK_AT(o, word, 0x1002)" "$word; MARK_AT(o, word, 0x1004)"
	refused 'address clause of word: the size is no multiple of the access width' \
		'MARK_MAPPED(word, uint16_t, 32)' 'MARK_MAPPED(word, uint64_t, 32)'
	refused 'address clause of word: an access is of 8, 16, 32 or 64 bits' \
		'MARK_MAPPED(word, uint64_t, 4)' 'MARK_MAPPED(word, uint64_t, 8)'
}

test_small_may_not_be_above_the_delta() {
	refused 'small clause of f: above the delta' \
		'MARK_FIXED_SMALL(f, 0.01, 0, 1, 1, 99)' \
		'MARK_FIXED_SMALL(f, 0.01, 0, 1, 1, 100)'
	refused 'small clause of f: not a ratio of positive integers' \
		'MARK_FIXED_SMALL(f, 1, 0, 1, 1.5, 2)' 'MARK_FIXED_SMALL(f, 1, 0, 1, 3, 4)'
}

test_fixed_point_needs_a_delta_and_a_range_that_fit() {
	refused 'delta of f: below 2\^-62' \
		'MARK_FIXED(f, 0, 0, 1)' 'MARK_FIXED(f, 0x1p-62, 0, 1)'
	refused 'range of f: the first is above the last' \
		'MARK_FIXED(f, 1, 1, 0)' 'MARK_FIXED(f, 1, 0, 1)'
	refused 'range of f: needs more than 64 bits' \
		'MARK_FIXED(f, 1e-9, 0, 1e10)' 'MARK_FIXED(f, 1e-9, 0, 1e9)'
}

tap_main "$@"
