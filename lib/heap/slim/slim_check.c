// SPDX-License-Identifier: MIT
/* The invariants of a slim heap's blocks and bins, as a check that only reads. */
#include "heap/slim/slim.h"

struct census {
	size_t used; /* Bytes in blocks that threads hold. */
	size_t free_blocks;
};

/* Returns what is wrong with the block at @at, or NULL. */
static const char *count_block(const struct slim_heap *self, size_t at,
			       bool after_free, struct census *census)
{
	const struct slim *slim = &self->slim;
	const union cell *block = &slim->cells[at];
	size_t length = slim_bytes(block) / CELL;
	uint32_t tag = block[-1].tag - slim_tag(slim, 0);

	if (length < SLIM_MIN_CELLS || length > slim->top - at)
		return "impossible length";
	if ((block[-1].info & SLIM_PREV_FREE) != after_free)
		return "wrong about the block before";
	if (tag == TAG_FREE) {
		if (after_free || at + length == slim->top)
			return "free neighbours were not merged";
		if (block[length - 2].length != length)
			return "the two lengths of a free block differ";
		census->free_blocks++;
	} else if (tag == TAG_HELD || mark_window_holds(slim, block)) {
		census->used += length * CELL;
	} else {
		return "unknown tag";
	}
	return NULL;
}

static int check_blocks(const struct slim_heap *self, struct census *census)
{
	const struct slim *slim = &self->slim;
	bool after_free = false;
	size_t at = slim->first;

	if (at > slim->top || slim->top > slim->extent ||
	    slim->extent > slim->end)
		return mark_heap_unsound(&self->heap, self,
					 "the top is out of range");
	for (; at < slim->top; at += slim_bytes(&slim->cells[at]) / CELL) {
		const char *fault = count_block(self, at, after_free, census);

		if (fault)
			return mark_heap_unsound(&self->heap, &slim->cells[at],
						 fault);
		after_free = slim_is_free(slim, at);
	}
	return 0;
}

/* Takes the blocks of @bin off the census, which also ends a cycle. */
static int check_bin(const struct slim_heap *self, size_t bin,
		     struct census *census)
{
	const struct slim *slim = &self->slim;
	const union cell *cells = slim->cells;
	bool filled = slim->filled[bin / 64] >> bin % 64 & 1;
	size_t prev = bin;

	if (filled != (cells[bin].next != bin))
		return mark_heap_unsound(&self->heap, &cells[bin],
					 "wrong bitmap");
	for (size_t at = cells[bin].next; at != bin; at = cells[at].next) {
		if (at < slim->first || at >= slim->top ||
		    !slim_is_free(slim, at) || cells[at].prev != prev ||
		    slim_bin(cells[at - 1].info) != bin ||
		    !census->free_blocks--)
			return mark_heap_unsound(&self->heap, &cells[prev],
						 "broken free list");
		prev = at;
	}
	if (cells[bin].prev != prev)
		return mark_heap_unsound(&self->heap, &cells[prev],
					 "short free list");
	return 0;
}

static int check(struct slim_heap *self)
{
	size_t last_bin = slim_bin(slim_cells_for(self->slim.most));
	struct census census = {};
	int error = check_blocks(self, &census);

	for (size_t bin = 0; !error && bin <= last_bin; bin++)
		error = check_bin(self, bin, &census);
	if (error)
		return error;
	if (census.free_blocks)
		return mark_heap_unsound(&self->heap, self,
					 "a free block has no bin");
	if (census.used != self->used || self->used > self->peak)
		return mark_heap_unsound(&self->heap, self,
					 "wrong count of bytes");
	return 0;
}

int mark_slim_check(struct heap *heap)
{
	struct slim_heap *self = to_slim(heap);
	int error;

	slim_lock(self);
	error = check(self);
	slim_unlock(self);
	return error;
}
