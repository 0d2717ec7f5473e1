// SPDX-License-Identifier: MIT
/*
 * Finding a run of granules that may span segments. In order:
 *
 *  1. The first fit among the lowest holes, which is all of them in most heaps.
 *  2. A hole that the hints show to be large enough, whatever its place.
 *  3. The top.
 *
 * The first has a budget, and the others take a fixed number of steps, so only
 * the length of the run adds to the time. None depends on the size of the heap,
 * which is why a sized heap places blocks as a growing one did.
 */
#include "heap/fat/fat_hint.h"

/* What a first fit may spend, in units of about eight instructions. */
#define BUDGET_BOUNDED 80
#define BUDGET_WIDE 2048
#define COST_OF_FULL_CHUNK 2
#define COST_OF_CHUNK 5
#define COST_OF_FILTER 6
#define COST_OF_HOLE 14

/* A run under this length may fit a hole that has no empty segment. */
#define TWO_SEGMENTS 128

/**
 * struct search - A request, and how its search stands
 * @count: The granules wanted.
 * @align: In bytes.
 * @top: The top when the search began.
 * @measuring: Take nothing, and only note the longest hole.
 * @longest: Its granules.
 */
struct search {
	size_t count;
	size_t align;
	size_t top;
	bool measuring;
	size_t longest;
};

/* The free granules just before @segment, if the one before is partly free. */
static size_t granules_before(const struct fat *fat, size_t segment)
{
	return segment ? bits_high_run(fat_load(*free_word(fat, segment - 1))) :
			 0;
}

/* Where the free granules from @segment on end; it stops once past @enough. */
static size_t hole_end(const struct fat *fat, size_t segment, size_t top,
		       size_t enough)
{
	while (segment < top) {
		size_t run =
			bits_low_run(fat_load(chunk_of(fat, segment)->empty) >>
				     segment % 64);

		segment += run;
		if (segment * 64 >= enough || segment >= top)
			break;
		if (!run || segment % 64)
			return segment * 64 +
			       bits_low_run(fat_load(*free_word(fat, segment)));
	}
	return segment * 64;
}

static size_t align_granule(const struct fat *fat, size_t granule, size_t align)
{
	return granule +
	       (-(uintptr_t)granule_address(fat, granule) & (align - 1)) /
		       GRANULE;
}

/* Takes the run from the hole that reaches the start of @segment, if it fits. */
static size_t try_hole(struct fat *fat, struct search *search, size_t segment)
{
	size_t start = segment * 64 - granules_before(fat, segment), end;

	if (search->measuring) {
		end = hole_end(fat, segment, search->top, NOWHERE);
		search->longest = fat_max(search->longest, end - start);
		return NOWHERE;
	}
	start = align_granule(fat, start, search->align);
	end = start + search->count;
	return hole_end(fat, segment, search->top, end) >= end &&
			       mark_fat_claim(fat, start, search->count) ?
		       start :
		       NOWHERE;
}

/*
 * A hole of @count with no empty segment has half of that on one side of a
 * boundary. Returns the segments of @chunk that have such a run.
 */
static uint64_t half_free(const struct chunk *chunk, size_t count, long *budget)
{
	uint64_t segments = 0;

	for (size_t rank = rank_of_length(count / 2) ?: 1; rank < RANKS;
	     rank++) {
		segments |= fat_load(chunk->hint[SET_RANKS + rank]);
		--*budget;
	}
	return segments;
}

/* The segments of @empty from which a hole might have @count, 128 or more. */
static uint64_t long_enough(uint64_t empty, size_t count)
{
	size_t last_run = bits_high_run(empty);

	return bits_run_starts(empty, fat_min((count - 63) / 64, 64)) |
	       (last_run ? bit_at(-last_run) : 0);
}

static size_t first_fit(struct fat *fat, struct search *search, long budget)
{
	uint64_t empty_before = 0, half_before = 0;

	for (size_t first = 0; first < search->top && budget > 0; first += 64) {
		const struct chunk *chunk = chunk_of(fat, first);
		uint64_t empty = fat_load(chunk->empty);
		uint64_t starts = empty & ~(empty << 1 | empty_before);

		if (!empty && search->count >= TWO_SEGMENTS) {
			empty_before = 0;
			budget -= COST_OF_FULL_CHUNK;
			continue;
		}
		if (search->count < TWO_SEGMENTS) {
			uint64_t half =
				half_free(chunk, search->count, &budget);

			starts |= (half | half << 1 | half_before) &
				  ~(empty << 1 | empty_before);
			half_before = half >> 63;
		} else if (starts) {
			starts &= long_enough(empty, search->count);
			budget -= COST_OF_FILTER;
		}
		empty_before = empty >> 63;
		budget -= COST_OF_CHUNK;
		for (; starts && budget > 0; starts &= starts - 1) {
			size_t start = try_hole(fat, search,
						first + bit_lowest(starts));

			if (start != NOWHERE)
				return start;
			budget -= COST_OF_HOLE;
		}
	}
	return NOWHERE;
}

/* The first of @count chunks in a row that are hinted to be empty, or NOWHERE. */
static size_t find_chunks(const struct fat *fat, size_t count)
{
	const size_t set = SET_HOLES + HOLE_ORDERS - 1;
	size_t run = 0, run_end = 0;

	for (uint64_t zones = fat_load(fat->roots[set]); zones;
	     zones &= zones - 1) {
		size_t first = bit_lowest(zones) * 64;
		uint64_t chunks = fat_load(fat->zones[first / 64].hint[set]);
		uint64_t inside = count <= 64 ? bits_run_starts(chunks, count) :
						0;

		if (run_end != first)
			run = 0;
		if (run + bits_low_run(chunks) >= count)
			return first - run;
		if (inside)
			return first + bit_lowest(inside);
		run = ~chunks ? bits_high_run(chunks) : run + 64;
		run_end = first + 64;
	}
	return NOWHERE;
}

/* The first segment of a hole that has @segments for certain, or NOWHERE. */
static size_t hinted_hole(struct fat *fat, size_t segments, enum effort effort)
{
	size_t order = segments > 1 ? bit_highest(segments - 1) + 1 : 0;
	size_t chunk;

	if (order < HOLE_ORDERS)
		return hint_first(fat, SET_HOLES + order, effort);
	for (;;) {
		size_t count = (segments + 63) / 64, i = 0;

		chunk = find_chunks(fat, count);
		if (chunk == NOWHERE)
			return NOWHERE;
		while (i < count && !~fat_load(fat->chunks[chunk + i].empty))
			i++;
		if (i == count)
			return chunk * 64;
		mark_fat_unhint_chunk(fat, SET_HOLES + HOLE_ORDERS - 1,
				      chunk + i);
	}
}

/* Where the hole that ends at @top starts; it looks back @most segments or so. */
static size_t top_hole(const struct fat *fat, size_t top, size_t most)
{
	size_t segment = top;

	while (segment && top - segment < most) {
		size_t last = segment - 1;
		size_t run = bits_high_run(fat_load(chunk_of(fat, last)->empty)
					   << (63 - last % 64));

		segment -= run;
		if (run <= last % 64)
			break;
	}
	return segment * 64 - granules_before(fat, segment);
}

size_t mark_fat_take_long(struct fat *fat, size_t count, size_t align,
			  enum effort effort)
{
	size_t segments = (count + (align - 1) / GRANULE + 63) / 64;
	struct search search = { count, align, fat_load(fat->top), false, 0 };
	/* A poor place costs more, the longer the run is. */
	size_t budget = effort ? BUDGET_WIDE :
				 BUDGET_BOUNDED + segments * segments / 8;
	size_t start =
		first_fit(fat, &search, (long)fat_min(budget, BUDGET_WIDE));

	/* From here on a claim fails only if another thread got there first. */
	while (start == NOWHERE) {
		size_t segment = hinted_hole(fat, segments, effort);

		search.top = fat_load(fat->top);
		if (segment != NOWHERE) {
			start = try_hole(fat, &search, segment);
			continue;
		}
		start = align_granule(fat, top_hole(fat, search.top, segments),
				      align);
		if (!fat_reach(fat, (start + count + 63) / 64, false))
			return NOWHERE;
		if (!mark_fat_claim(fat, start, count))
			start = NOWHERE;
	}
	return start;
}

size_t mark_fat_largest_hole(struct fat *fat)
{
	struct search search = { .count = 65,
				 .top = fat_load(fat->top),
				 .measuring = true };

	search.longest =
		fat_load(fat->end) * 64 - top_hole(fat, search.top, NOWHERE);
	first_fit(fat, &search, BUDGET_WIDE / 2);
	return search.longest;
}
