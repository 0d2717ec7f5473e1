// SPDX-License-Identifier: MIT
/*
 * Claiming and releasing granules.
 *
 * A free granule is recorded in one place: in its segment's word, or in its
 * chunk's word if the whole segment is free, or by lying above the top. Each
 * changes by compare-and-swap, so a loop here goes round again only if another
 * thread has changed that word, or a race has left a stale hint.
 */
#include "heap/fat/fat_hint.h"

/* The ranks up to this one are for slabs of small blocks, as a rule. */
#define DENSE_GRANULES 16

/* Telling the compiler spares the hints their tests of the kind of set. */
MARK_INLINE size_t rank_set(size_t rank)
{
	mark_assert(rank && rank < RANKS);
	if (!is_rank(SET_RANKS + rank))
		__builtin_unreachable();
	return SET_RANKS + rank;
}

/* For a segment whose word has changed while it was being taken out of @rank. */
static MARK_COLD void refile_late(struct fat *fat, size_t segment, size_t rank)
{
	if (rank_of_word(fat_load(*free_word(fat, segment))) == rank)
		hint_add(fat, rank_set(rank), segment);
}

/* Moves @segment, whose word is now @word, from rank @was to @rank; 0 is none. */
MARK_INLINE void move_rank(struct fat *fat, size_t segment, size_t was,
			   size_t rank, uint64_t word)
{
	if (rank)
		hint_add(fat, rank_set(rank), segment);
	if (!was || was == rank)
		return;
	hint_remove(fat, rank_set(was), segment);
	if (mark_unlikely(fat_load(*free_word(fat, segment)) != word))
		refile_late(fat, segment, was);
}

static void refile(struct fat *fat, size_t segment, size_t was, uint64_t word)
{
	move_rank(fat, segment, was, rank_of_word(word), word);
}

/* The length of the run in @word that ends just below bit @index, or starts just above. */
MARK_INLINE size_t run_below(uint64_t word, size_t index)
{
	return 63 - bit_highest(~(word << 1 << (63 - index % 64)));
}

MARK_INLINE size_t run_above(uint64_t word, size_t index)
{
	return bit_lowest(~(word >> 1 >> index % 64));
}

/* How many of the lengths 1, 2, 4 ... a run of @length reaches. */
MARK_INLINE size_t order_of(size_t length)
{
	return bit_highest(2 * length + 1);
}

MARK_INLINE void release_segments(struct fat *fat, size_t segment, size_t count)
{
	uint64_t old =
		fat_add(chunk_of(fat, segment)->empty, bits_at(segment, count));
	size_t below = run_below(old, segment);
	size_t above = run_above(old, segment + count - 1);
	size_t now = order_of(below + count + above);

	mark_assert(!(old & bits_at(segment, count)));
	/* Always, as whoever freed a neighbour may be preempted before its hint. */
	hint_add_chunk(fat, SET_HOLES, segment / 64);
	for (size_t order = order_of(below | above | 1); order < now; order++) {
		if (order >= HOLE_ORDERS)
			__builtin_unreachable();
		hint_add_chunk(fat, SET_HOLES + order, segment / 64);
	}
}

/* Takes @count empty segments of one chunk, or else none. */
MARK_INLINE bool claim_segments(struct fat *fat, size_t segment, size_t count)
{
	uint64_t *empty = &chunk_of(fat, segment)->empty;
	uint64_t old = fat_load(*empty), mask = bits_at(segment, count);
	size_t below, above, was;

	do {
		if ((old & mask) != mask)
			return false;
	} while (!fat_cas(*empty, old, old & ~mask));
	below = run_below(old, segment);
	above = run_above(old, segment + count - 1);
	was = order_of(below + count + above);
	for (size_t order = order_of(below | above); order < was; order++) {
		if (order >= HOLE_ORDERS)
			__builtin_unreachable();
		/* The chunk may have another hole of this order. */
		if (!bits_run_starts(old & ~mask, (size_t)1 << order))
			hint_remove_chunk(fat, SET_HOLES + order, segment / 64);
	}
	return true;
}

/* Of a segment that the caller has whole, frees all but @count from @granule on. */
MARK_INLINE void open_segment(struct fat *fat, size_t granule, size_t count)
{
	size_t rest = fat_max(granule % 64, 64 - granule % 64 - count);

	mark_assert(!fat_load(*free_word(fat, granule / 64)));
	if (!rest)
		return;
	fat_store(*free_word(fat, granule / 64), ~bits_at(granule, count));
	hint_add(fat, rank_set(rank_of_length(rest)), granule / 64);
}

void mark_fat_release_part(struct fat *fat, size_t segment, uint64_t mask)
{
	uint64_t *word = free_word(fat, segment);
	uint64_t old = fat_load(*word), now;
	size_t was, rank = 0;

	do {
		mark_assert(!(old & mask));
		now = ~(old | mask) ? old | mask : 0;
	} while (!fat_cas(*word, old, now));
	was = rank_of_word(old);
	if (now) {
		size_t at = bit_lowest(mask);

		/* No run has changed but the one that these are now part of. */
		rank = fat_max(was, rank_of_length(run_below(now, at) + 1 +
						   run_above(now, at)));
	} else {
		release_segments(fat, segment, 1);
	}
	move_rank(fat, segment, was, rank, now);
}

static bool claim_part(struct fat *fat, size_t granule, size_t count)
{
	size_t segment = granule / 64;
	uint64_t mask = bits_at(granule, count);
	uint64_t *word = free_word(fat, segment);
	uint64_t old = fat_load(*word);

	while ((old & mask) == mask) {
		if (fat_cas(*word, old, old & ~mask)) {
			refile(fat, segment, rank_of_word(old), old & ~mask);
			return true;
		}
	}
	if (!claim_segments(fat, segment, 1))
		return false;
	open_segment(fat, granule, count);
	return true;
}

/* How many of @count granules from @granule on are recorded in one word. */
static size_t piece_length(size_t granule, size_t count)
{
	if (granule % 64 || count < 64)
		return bits_in_word(granule, count);
	return bits_in_word(granule / 64, count / 64) * 64;
}

void mark_fat_release(struct fat *fat, size_t granule, size_t count)
{
	mark_assert(granule + count <= fat_load(fat->top) * 64);
	while (count) {
		size_t length = piece_length(granule, count);
		size_t segment = granule / 64;

		if (length < 64)
			mark_fat_release_part(fat, segment,
					      bits_at(granule, length));
		else
			release_segments(fat, segment, length / 64);
		granule += length;
		count -= length;
	}
}

static bool claim_below_top(struct fat *fat, size_t first, size_t end)
{
	for (size_t granule = first, length; granule < end; granule += length) {
		length = piece_length(granule, end - granule);
		if (length < 64 ?
			    claim_part(fat, granule, length) :
			    claim_segments(fat, granule / 64, length / 64))
			continue;
		mark_fat_release(fat, first, granule - first);
		return false;
	}
	return true;
}

/* Takes the segments from @top to @new_top, unless the top has moved. */
static bool raise_top(struct fat *fat, size_t top, size_t new_top)
{
	mark_assert(top < new_top && new_top <= fat_load(fat->end));
	if (!fat_cas(fat->top, top, new_top))
		return false;
	mark_fat_note_top(fat, new_top);
	return true;
}

bool mark_fat_claim(struct fat *fat, size_t granule, size_t count)
{
	size_t top = fat_load(fat->top) * 64, end = granule + count;
	size_t new_top = mark_align_up(end, 64);

	if (!claim_below_top(fat, granule, fat_min(end, top)))
		return false;
	if (end <= top)
		return true;
	if (!raise_top(fat, top / 64, new_top / 64)) {
		if (granule < top)
			mark_fat_release(fat, granule, top - granule);
		return false;
	}
	if (granule > top)
		mark_fat_release(fat, top, granule - top);
	mark_fat_release(fat, end, new_top - end);
	return true;
}

/* The lowest empty segment, or else one from the top; or NOWHERE. */
MARK_INLINE size_t take_segment(struct fat *fat, bool dense, enum effort effort)
{
	for (;;) {
		size_t segment = hint_first(fat, SET_HOLES, effort);

		if (segment != NOWHERE) {
			if (claim_segments(fat, segment, 1))
				return segment;
			continue;
		}
		segment = fat_load(fat->top);
		if (!fat_reach(fat, segment + 1, dense))
			return NOWHERE;
		if (raise_top(fat, segment, segment + 1))
			return segment;
	}
}

/* The ranks from @rank on that may have a member. */
MARK_INLINE uint64_t ranks_from(const struct fat *fat, size_t rank,
				enum effort effort)
{
	uint64_t ranks = mark_unlikely(effort == EFFORT_THOROUGH) ?
				 bits_at(0, RANKS) :
				 fat_load(fat->ranks);

	return ranks & ALL_BITS << rank;
}

/* The root of a rank can empty before the thread that filled it has set its bit. */
static MARK_COLD void drop_rank(struct fat *fat, size_t rank)
{
	if (!(fat_load(fat->ranks) & bit_at(rank)))
		return;
	fat_add(fat->clearing, CLEARING_BEGINS);
	hint_review_rank(fat, rank_set(rank));
	fat_add(fat->clearing, CLEARING_ENDS);
}

/* The best fit by rank, and in that rank the lowest address. */
MARK_INLINE size_t take_short(struct fat *fat, size_t count, size_t room,
			      uint64_t starts, enum effort effort)
{
	size_t rank = rank_that_holds(room), segment;
	uint64_t ranks;

	mark_assert(count && count <= room && room <= 64);
	while ((ranks = ranks_from(fat, rank, effort))) {
		uint64_t word, fits, rest;

		rank = bit_lowest(ranks);
		segment = hint_first(fat, rank_set(rank), effort);
		if (mark_unlikely(segment == NOWHERE)) {
			drop_rank(fat, rank++);
			continue;
		}
		word = fat_load(*free_word(fat, segment));
		fits = bits_run_starts(word, count) & starts;
		if (mark_unlikely(!fits)) {
			refile(fat, segment, rank, word);
			continue;
		}
		rest = word & ~bits_at(bit_lowest(fits), count);
		if (fat_cas(*free_word(fat, segment), word, rest)) {
			move_rank(fat, segment, rank, rank_of_word(rest), rest);
			return segment * 64 + bit_lowest(fits);
		}
	}
	segment = take_segment(fat, count <= DENSE_GRANULES, effort);
	if (segment == NOWHERE)
		return NOWHERE;
	open_segment(fat, segment * 64 + bit_lowest(starts), count);
	return segment * 64 + bit_lowest(starts);
}

size_t mark_fat_take_short(struct fat *fat, size_t count, size_t room,
			   uint64_t starts, enum effort effort)
{
	return take_short(fat, count, room, starts, effort);
}

size_t mark_fat_take_plain(struct fat *fat, size_t count)
{
	return take_short(fat, count, count, ALL_BITS, EFFORT_BOUNDED);
}
