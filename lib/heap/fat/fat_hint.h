/* SPDX-License-Identifier: MIT */
/*
 * Hints: for each set, a bitmap of segments, one of chunks above it, and one of
 * zones above that. One more word, above those, has a bit for each rank.
 *
 * Whoever adds a member sets the bits from the bottom up. Whoever clears a bit
 * then looks below it again, and sets it once more if anything is there. So once
 * every thread has finished, no member lacks its bits. A bit may stay set with
 * nothing below it, but only after a race, and whoever follows it clears it.
 */
#ifndef MARK_HEAP_FAT_HINT_H
#define MARK_HEAP_FAT_HINT_H

#include "heap/fat/fat.h"

/* What a thread adds to &fat.clearing before and after it clears. */
#define CLEARING_BEGINS 1
#define CLEARING_ENDS (((uint64_t)1 << 32) - 1)

/* Ranks are lengths up to 15, then 8 to a doubling. A whole segment has RANKS. */
MARK_INLINE size_t rank_of_length(size_t granules)
{
	return mark_heap_rank(granules, 1, 3);
}

/* The least length that has @rank. */
MARK_INLINE size_t length_of_rank(size_t rank)
{
	return rank < 16 ? rank : (8 + rank % 8) << (rank / 8 - 1);
}

/* The first rank in which every run has @granules. */
MARK_INLINE size_t rank_that_holds(size_t granules)
{
	return rank_of_length(granules - 1) + 1;
}

/*
 * The rank of the longest run, by bisection. Runs of @length, and none of
 * twice that, begin at @starts.
 */
MARK_INLINE size_t rank_beyond(uint64_t starts, size_t length)
{
	size_t rank = rank_of_length(length);
	size_t unit = length < 8 ? 1 : length / 8;

#pragma GCC unroll 3
	for (size_t step = length / unit / 2; step; step /= 2) {
		uint64_t longer = starts & (starts >> step * unit);

		if (longer) {
			starts = longer;
			rank += step;
		}
	}
	return rank;
}

/* The rank of the longest run in @word, which is not all ones. */
MARK_INLINE size_t rank_of_word(uint64_t word)
{
	uint64_t two = word & (word >> 1), four = two & (two >> 2);
	uint64_t eight = four & (four >> 4), sixteen, thirty_two;

	if (!eight)
		return four ? rank_beyond(four, 4) :
		       two  ? rank_beyond(two, 2) :
			      !!word;
	sixteen = eight & (eight >> 8);
	if (!sixteen)
		return rank_beyond(eight, 8);
	thirty_two = sixteen & (sixteen >> 16);
	return thirty_two ? rank_beyond(thirty_two, 32) :
			    rank_beyond(sixteen, 16);
}

/* The segments of @chunk that are in @set, or that start a hole that is. */
MARK_INLINE uint64_t hint_members(const struct fat *fat, size_t set,
				  size_t chunk)
{
	if (set < SET_HOLES)
		return fat_load(fat->chunks[chunk].hint[set]);
	return bits_run_starts(fat_load(fat->chunks[chunk].empty),
			       (size_t)1 << (set - SET_HOLES));
}

MARK_INLINE bool is_rank(size_t set)
{
	return set > SET_RANKS && set < SET_HOLES;
}

/* Reads first, so that a bit which is set leaves the cache line shared. */
MARK_INLINE void hint_set_bit(uint64_t *word, size_t index)
{
	if (!(fat_load(*word) & bit_at(index)))
		fat_or(*word, bit_at(index));
}

MARK_INLINE void hint_add_zone(struct fat *fat, size_t set, size_t zone)
{
	hint_set_bit(&fat->roots[set], zone);
	if (is_rank(set))
		hint_set_bit(&fat->ranks, set - SET_RANKS);
}

MARK_INLINE void hint_add_chunk(struct fat *fat, size_t set, size_t chunk)
{
	hint_set_bit(&fat->zones[chunk / 64].hint[set], chunk);
	hint_add_zone(fat, set, chunk / 64);
}

MARK_INLINE void hint_review_rank(struct fat *fat, size_t set)
{
	fat_clear(fat->ranks, bit_at(set - SET_RANKS));
	if (mark_unlikely(fat_load(fat->roots[set])))
		hint_set_bit(&fat->ranks, set - SET_RANKS);
}

/*
 * A thread that is preempted in here can hide a whole chunk or zone from the
 * others. &fat.clearing tells a call that is about to fail to look for itself.
 */
MARK_INLINE void hint_remove_chunk(struct fat *fat, size_t set, size_t chunk)
{
	uint64_t *chunks = &fat->zones[chunk / 64].hint[set];

	fat_add(fat->clearing, CLEARING_BEGINS);
	fat_clear(*chunks, bit_at(chunk));
	if (!fat_load(*chunks)) {
		fat_clear(fat->roots[set], bit_at(chunk / 64));
		if (mark_unlikely(fat_load(*chunks)))
			hint_add_zone(fat, set, chunk / 64);
		if (is_rank(set) && !fat_load(fat->roots[set]))
			hint_review_rank(fat, set);
	}
	if (mark_unlikely(hint_members(fat, set, chunk)))
		hint_add_chunk(fat, set, chunk);
	fat_add(fat->clearing, CLEARING_ENDS);
}

MARK_INLINE void hint_add(struct fat *fat, size_t set, size_t segment)
{
	mark_assert(set && set < SET_HOLES);
	hint_set_bit(&chunk_of(fat, segment)->hint[set], segment);
	hint_add_chunk(fat, set, segment / 64);
}

/* The caller then looks at @segment again, and adds it if it is in @set. */
MARK_INLINE void hint_remove(struct fat *fat, size_t set, size_t segment)
{
	uint64_t *segments = &chunk_of(fat, segment)->hint[set];

	if (!set || set >= SET_HOLES)
		__builtin_unreachable();
	fat_clear(*segments, bit_at(segment));
	if (!fat_load(*segments))
		hint_remove_chunk(fat, set, segment / 64);
}

#pragma GCC visibility push(hidden)

/* fat_hint.c: hint_remove_chunk(), out of line. */
MARK_COLD void mark_fat_unhint_chunk(struct fat *fat, size_t set, size_t chunk);

/* The lowest member of @set, found by reading every chunk; or NOWHERE. */
MARK_COLD size_t mark_fat_hint_scan(const struct fat *fat, size_t set);

#pragma GCC visibility pop

/* The lowest segment that is hinted to be in @set, or NOWHERE. */
MARK_INLINE size_t hint_first(struct fat *fat, size_t set, enum effort effort)
{
	uint64_t zones;

	if (mark_unlikely(effort == EFFORT_THOROUGH))
		return mark_fat_hint_scan(fat, set);
	while ((zones = fat_load(fat->roots[set]))) {
		size_t chunk = bit_lowest(zones) * 64;
		uint64_t chunks = fat_load(fat->zones[chunk / 64].hint[set]);
		uint64_t segments;

		/* A stale root leads to the zone's first chunk, and is cleared. */
		chunk += mark_likely(chunks) ? bit_lowest(chunks) : 0;
		segments = hint_members(fat, set, chunk);
		if (mark_likely(segments))
			return chunk * 64 + bit_lowest(segments);
		mark_fat_unhint_chunk(fat, set, chunk);
	}
	return NOWHERE;
}

#endif /* MARK_HEAP_FAT_HINT_H */
