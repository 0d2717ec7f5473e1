/* SPDX-License-Identifier: MIT */
/*
 * The segregated fit under the slim heap. It knows of no locks and no threads.
 *
 * Memory is an array of 8-byte cells. A block is named by the index of its
 * first cell, and its length counts the header in the cell before:
 *
 *	in use:	| tag, info | the program's bytes ...              |
 *	free:	| tag, info | next, prev | ...           | length  |
 *
 * Free blocks are merged at once, and kept on circular lists by size: the bins.
 * Cell i is the head of bin i, so a link is one index, and the block that was
 * last on a list learns the bin's number from its own links.
 *
 * What lies above the last block, the top, is in no bin, and is cut only when
 * no bin serves. So the heap's size never decides where a block goes.
 */
#ifndef MARK_HEAP_SLIM_FIT_H
#define MARK_HEAP_SLIM_FIT_H

#include <mark/heap.h>

#include "heap/usage.h"

/* Bins are 16 bytes apart up to 512, then 16 to a doubling, to 32 GiB. */
#define SLIM_BIN_BITS 4
#define SLIM_BINS 448

/* Lengths are even, which leaves a bit of info for the block before. */
#define SLIM_PREV_FREE 1U
#define SLIM_MIN_CELLS 4

/*
 * The key is added to these. A header starts with its tag, so that a write past
 * the end of the block before meets that first.
 */
enum slim_tag {
	TAG_HELD,
	TAG_FREE,
};

union cell {
	struct {
		uint32_t tag;
		uint32_t info;
	};
	struct {
		uint32_t next;
		uint32_t prev;
	};
	uint32_t length;
};

#define CELL sizeof(union cell)

/**
 * struct slim - The blocks of one heap
 * @cells: Its memory, which starts with the bins.
 * @key: Sets its tags apart from data, and from those of any other heap.
 * @first: The first block.
 * @top: Where the block after the last would be.
 * @extent: The highest that @top has been. No cell from here on was written.
 * @end: The number of cells. Read without the lock.
 * @most: The largest request, in bytes, that has a bin.
 * @usage: Where the counters are kept.
 * @name: For messages.
 * @filled: A bit for each bin that holds a block, and one to end a search.
 */
struct slim {
	union cell *cells;
	uint64_t key;
	size_t first;
	size_t top;
	size_t extent;
	size_t end;
	size_t most;
	struct mark_usage *usage;
	const char *name;
	uint64_t filled[SLIM_BINS / 64 + 1];
};

/* Lays out @bytes at @start, which may grow to @most. False if too few. */
bool mark_slim_init(struct slim *slim, void *start, size_t bytes, size_t most);

/* Out of line, by address: slim_take(), with any alignment, and slim_give(). */
void *mark_slim_take(struct slim *slim, size_t bytes);
void *mark_slim_take_aligned(struct slim *slim, size_t bytes, size_t align);
void mark_slim_give(struct slim *slim, void *block);

/* Makes @block hold @bytes where it lies, if its neighbour allows. */
bool mark_slim_resize(struct slim *slim, void *block, size_t bytes);

/*
 * Joins @block with the free block before it, and with free space after it if
 * need be. Returns the new start, or NULL if that would not hold @bytes.
 */
void *mark_slim_widen(struct slim *slim, void *block, size_t bytes);

/* The first block of the last bin that has one, or 0. */
size_t mark_slim_largest_hole(const struct slim *slim);

/* The bytes in the largest block that could be taken, header included. */
size_t mark_slim_largest(const struct slim *slim);

/* By index, which spares the paths below a register. */
MARK_COLD MARK_NORETURN void mark_slim_damaged_at(const struct slim *slim,
						  size_t at);

MARK_INLINE size_t slim_cells_for(size_t bytes)
{
	size_t length = (bytes + CELL + MARK_ALIGN - 1) / MARK_ALIGN * 2;

	return length < SLIM_MIN_CELLS ? SLIM_MIN_CELLS : length;
}

/* The cells to skip from @block to one that is aligned: none, or a block. */
MARK_INLINE size_t slim_gap(const void *block, size_t align)
{
	size_t gap = (-(uintptr_t)block & (align - 1)) / CELL;

	return gap && gap < SLIM_MIN_CELLS ? gap + align / CELL : gap;
}

MARK_INLINE size_t slim_bin(size_t length)
{
	return mark_heap_rank(length, 2, SLIM_BIN_BITS);
}

MARK_INLINE uint32_t slim_tag(const struct slim *slim, size_t tag)
{
	return slim->key + tag;
}

MARK_INLINE size_t slim_index(const struct slim *slim, const void *block)
{
	return (const union cell *)block - slim->cells;
}

MARK_INLINE const union cell *slim_header(const void *block)
{
	return (const union cell *)block - 1;
}

/* The bytes in @block, header included. Its holder needs no lock. */
MARK_INLINE size_t slim_bytes(const void *block)
{
	return (MARK_READ(slim_header(block)->info) & ~SLIM_PREV_FREE) * CELL;
}

MARK_INLINE bool slim_is_free(const struct slim *slim, size_t at)
{
	return slim->cells[at - 1].tag == slim_tag(slim, TAG_FREE);
}

/* Makes a free block of the @length cells at @at. */
MARK_INLINE void slim_link(struct slim *slim, size_t at, size_t length)
{
	union cell *cells = slim->cells;
	size_t bin, next;

	cells[at - 1].tag = slim_tag(slim, TAG_FREE);
	cells[at - 1].info = length;
	cells[at + length - 2].length = length;
	bin = slim_bin(length);
	next = cells[bin].next;
	cells[at].next = next;
	cells[at].prev = bin;
	cells[next].prev = at;
	cells[bin].next = at;
	slim->filled[bin / 64] |= 1ULL << bin % 64;
}

MARK_INLINE void slim_unlink(struct slim *slim, size_t at)
{
	union cell *cells = slim->cells;
	size_t next = cells[at].next;
	size_t prev = cells[at].prev;

	if (mark_unlikely(
		    next >= slim->top || cells[next].prev != (uint32_t)at ||
		    prev >= slim->top || cells[prev].next != (uint32_t)at))
		mark_slim_damaged_at(slim, at);
	cells[next].prev = prev;
	cells[prev].next = next;
	if (next == prev)
		slim->filled[next / 64] ^= 1ULL << next % 64;
}

/* Unlinks @at, which is first in @bin. */
MARK_INLINE void slim_unlink_first(struct slim *slim, size_t at, size_t bin)
{
	union cell *cells = slim->cells;
	size_t next = cells[at].next;

	if (mark_unlikely(!slim_is_free(slim, at) || next >= slim->top ||
			  cells[next].prev != (uint32_t)at ||
			  cells[at].prev != (uint32_t)bin))
		mark_slim_damaged_at(slim, at);
	cells[next].prev = bin;
	cells[bin].next = next;
	slim->filled[bin / 64] ^= (uint64_t)(next == bin) << bin % 64;
}

/* The first bin whose first block has @length cells, or SLIM_BINS. */
MARK_INLINE size_t slim_search(const struct slim *slim, size_t length)
{
	size_t bin = slim_bin(length);
	size_t first = slim->cells[bin].next;
	size_t word;
	uint64_t bits;

	/* Any later bin would fit, but a block that was just freed must be reusable. */
	if (first != bin && slim->cells[first - 1].info >= length)
		return bin;
	bin++;
	word = bin / 64;
	bits = slim->filled[word] >> bin % 64;
	if (bits)
		return bin + (unsigned int)__builtin_ctzll(bits);
	do
		bits = slim->filled[++word];
	while (!bits);
	return word * 64 + (unsigned int)__builtin_ctzll(bits);
}

/* The margin is for the header, and for threads that run in another order. */
MARK_INLINE void slim_suggest_size(struct slim *slim)
{
	MARK_WRITE(slim->usage->suggested,
		   slim->extent * (CELL + CELL / 4) + (256 << 10));
}

MARK_INLINE bool slim_raise_top(struct slim *slim, size_t top)
{
	if (top > slim->extent) {
		if (mark_unlikely(top > slim->end))
			return false;
		slim->extent = top;
		slim_suggest_size(slim);
	}
	slim->top = top;
	return true;
}

/*
 * Of the @have cells at @at, which end where a free block did, frees those
 * after the first @length if they make a block. Returns how many are kept.
 */
MARK_INLINE size_t slim_split(struct slim *slim, size_t at, size_t have,
			      size_t length)
{
	union cell *after = &slim->cells[at + have - 1];

	if (have - length >= SLIM_MIN_CELLS) {
		slim_link(slim, at + length, have - length);
		return length;
	}
	MARK_WRITE(after->info, after->info & ~SLIM_PREV_FREE);
	return have;
}

/* Returns a block that holds @bytes, or NULL. */
MARK_INLINE void *slim_take(struct slim *slim, size_t bytes)
{
	size_t length = slim_cells_for(bytes);
	union cell *cells = slim->cells;
	size_t bin, at;

	if (mark_unlikely(bytes > slim->most))
		return NULL;
	bin = slim_search(slim, length);
	if (bin == SLIM_BINS) {
		at = slim->top;
		if (!slim_raise_top(slim, at + length))
			return NULL;
	} else {
		at = cells[bin].next;
		slim_unlink_first(slim, at, bin);
		length = slim_split(slim, at, cells[at - 1].info, length);
	}
	cells[at - 1].tag = slim_tag(slim, TAG_HELD);
	cells[at - 1].info = length;
	return &cells[at];
}

/* The length of the free block that ends where the one at @at begins. */
MARK_INLINE size_t slim_length_before(const struct slim *slim, size_t at)
{
	size_t before = slim->cells[at - 2].length;

	if (mark_unlikely(before >= at ||
			  slim->cells[at - before - 1].info != before))
		mark_slim_damaged_at(slim, at);
	return before;
}

MARK_INLINE void slim_give(struct slim *slim, size_t at)
{
	union cell *cells = slim->cells;
	size_t info = cells[at - 1].info;
	size_t after = at + (info & ~SLIM_PREV_FREE);

	if (mark_unlikely(after > slim->top || info < SLIM_MIN_CELLS))
		mark_slim_damaged_at(slim, at);
	/* Also where the header is merged away: a second free will find it. */
	cells[at - 1].tag = slim_tag(slim, TAG_FREE);
	if (info & SLIM_PREV_FREE) {
		at -= slim_length_before(slim, at);
		slim_unlink(slim, at);
	}
	if (after == slim->top) {
		slim->top = at;
		return;
	}
	if (slim_is_free(slim, after)) {
		slim_unlink(slim, after);
		after += cells[after - 1].info;
	} else {
		MARK_WRITE(cells[after - 1].info,
			   cells[after - 1].info | SLIM_PREV_FREE);
	}
	slim_link(slim, at, after - at);
}

#endif /* MARK_HEAP_SLIM_FIT_H */
