/* SPDX-License-Identifier: MIT */
/* Runs of set bits in a word. */
#ifndef MARK_HEAP_FAT_BITS_H
#define MARK_HEAP_FAT_BITS_H

#include <mark/base.h>

#define ALL_BITS UINT64_MAX

MARK_INLINE size_t fat_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

MARK_INLINE size_t fat_max(size_t a, size_t b)
{
	return a > b ? a : b;
}

MARK_INLINE uint64_t bit_at(size_t index)
{
	return (uint64_t)1 << index % 64;
}

/* @count is from 1 to 64, and @first is taken modulo 64. */
MARK_INLINE uint64_t bits_at(size_t first, size_t count)
{
	return ALL_BITS >> -count % 64 << first % 64;
}

/* How many of @count bits from @first on lie in the same word as @first. */
MARK_INLINE size_t bits_in_word(size_t first, size_t count)
{
	return fat_min(count, 64 - first % 64);
}

/* For these two, @word is not 0. */
MARK_INLINE size_t bit_lowest(uint64_t word)
{
	return (unsigned int)__builtin_ctzll(word);
}

MARK_INLINE size_t bit_highest(uint64_t word)
{
	return 63 ^ (unsigned int)__builtin_clzll(word);
}

/* The length of the run at the low end of @word, and at the high end. */
MARK_INLINE size_t bits_low_run(uint64_t word)
{
	return ~word ? bit_lowest(~word) : 64;
}

MARK_INLINE size_t bits_high_run(uint64_t word)
{
	return ~word ? 63 - bit_highest(~word) : 64;
}

/* Inline, as x86-64 may lack the instruction and would call libgcc. */
MARK_INLINE size_t bits_count(uint64_t word)
{
	word -= word >> 1 & ALL_BITS / 3;
	word = (word & ALL_BITS / 5) + (word >> 2 & ALL_BITS / 5);
	return ((word + (word >> 4)) & ALL_BITS / 17) * (ALL_BITS / 255) >> 56;
}

/* The bits at which a run of at least @length, from 1 to 64, begins. */
MARK_INLINE uint64_t bits_run_starts(uint64_t word, size_t length)
{
	size_t have = 1;

	for (; 2 * have <= length; have *= 2)
		word &= word >> have;
	return word & (word >> (length - have));
}

/* How many of the lengths 1, 2, 4 ... 64 the longest run reaches. */
MARK_INLINE size_t bits_run_order(uint64_t word)
{
	if (!~word)
		return 7;
#pragma GCC unroll 6
	for (size_t order = 0; order < 6; order++) {
		if (!word)
			return order;
		word &= word >> (1 << order);
	}
	return 6;
}

#endif /* MARK_HEAP_FAT_BITS_H */
