// SPDX-License-Identifier: MIT
/* The invariants of a heap's blocks and bins, as a check that only reads. */
#include "heap/heap.h"

#include <errno.h>

#include "core/error.h"
#include "pool/annotate.h"

struct census {
	size_t used; /* Bytes in blocks that threads hold. */
	size_t free_blocks;
};

int mark_heap_unsound(const struct heap *heap, const void *at, const char *what)
{
	return mark_fail(EUCLEAN, "heap \"%s\" is damaged at %p: %s",
			 heap->name, at, what);
}

/* Returns what is wrong with the block at @at, or NULL. */
static const char *count_block(const struct heap *heap, size_t at,
			       bool after_free, struct census *census)
{
	const struct slim *slim = &heap->slim;
	const union cell *block = &slim->cells[at];
	size_t length = slim_bytes(block) / CELL;
	uint32_t tag = MARK_READ(block[-1].tag);
	uint32_t cls = tag - slim_tag(slim, 0);
	bool listed = !(tag >> 31);

	if (length < SLIM_MIN_CELLS || length > slim->top - at)
		return "impossible length";
	if ((block[-1].info & SLIM_PREV_FREE) != after_free)
		return "wrong about the block before";
	if (cls == TAG_FREE) {
		if (after_free || at + length == slim->top)
			return "free neighbours were not merged";
		if (block[length - 2].length != length)
			return "the two lengths of a free block differ";
		census->free_blocks++;
	} else if (cls == TAG_PLAIN || listed ||
		   (heap->front && cls < TAG_PLAIN)) {
		census->used += length * CELL;
	} else if (!heap->front || cls > TAG_FREE) {
		return "unknown tag";
	}
	return NULL;
}

static int check_blocks(const struct heap *heap, struct census *census)
{
	const struct slim *slim = &heap->slim;
	bool after_free = false;
	size_t at = slim->first;

	if (at > slim->top || slim->top > slim->extent ||
	    slim->extent > slim->end)
		return mark_heap_unsound(heap, heap, "the top is out of range");
	for (; at < slim->top; at += slim_bytes(&slim->cells[at]) / CELL) {
		const char *fault = count_block(heap, at, after_free, census);

		if (fault)
			return mark_heap_unsound(heap, &slim->cells[at], fault);
		after_free = slim_is_free(slim, at);
	}
	return 0;
}

/* Takes the blocks of @bin off the census, which also ends a cycle. */
static int check_bin(const struct heap *heap, size_t bin, struct census *census)
{
	const struct slim *slim = &heap->slim;
	const union cell *cells = slim->cells;
	bool filled = slim->filled[bin / 64] >> bin % 64 & 1;
	size_t prev = bin;

	if (filled != (cells[bin].next != bin))
		return mark_heap_unsound(heap, &cells[bin], "wrong bitmap");
	for (size_t at = cells[bin].next; at != bin; at = cells[at].next) {
		if (at < slim->first || at >= slim->top ||
		    !slim_is_free(slim, at) || cells[at].prev != prev ||
		    slim_bin(cells[at - 1].info) != bin ||
		    !census->free_blocks--)
			return mark_heap_unsound(heap, &cells[prev],
						 "broken free list");
		prev = at;
	}
	if (cells[bin].prev != prev)
		return mark_heap_unsound(heap, &cells[prev], "short free list");
	return 0;
}

static int check(struct heap *heap)
{
	size_t last_bin = slim_bin(slim_cells_for(heap->slim.most));
	struct census census = {};
	int error = check_blocks(heap, &census);

	for (size_t bin = 0; !error && bin <= last_bin; bin++)
		error = check_bin(heap, bin, &census);
	if (!error && heap->front)
		error = heap->front->check(heap, &census.used);
	if (error)
		return error;
	if (census.free_blocks)
		return mark_heap_unsound(heap, heap, "a free block has no bin");
	if (census.used != heap->used || heap->used > heap->peak)
		return mark_heap_unsound(heap, heap, "wrong count of bytes");
	return 0;
}

int mark_heap_check(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)pool;
	int error;

	mark_annotate_enter();
	heap_lock(heap);
	error = check(heap);
	heap_unlock(heap);
	mark_annotate_leave();
	return error;
}
