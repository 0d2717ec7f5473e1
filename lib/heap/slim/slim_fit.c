// SPDX-License-Identifier: MIT
/* The segregated fit: its layout, and the operations that are not inlined. */
#include "heap/slim/slim_fit.h"

#include "heap/heap.h"

bool mark_slim_init(struct slim *slim, void *start, size_t bytes, size_t most)
{
	size_t bins = slim_bin(slim_cells_for(most)) + 1;

	slim->cells = start;
	/* As a tag it has the top bit set, and room to add to. */
	slim->key = (mark_heap_new_key(start) | 0x80000000) & ~0x40000000ULL;
	/* Leave a cell for the header, and keep blocks aligned. */
	slim->first = (bins + 2) & ~(size_t)1;
	slim->top = slim->first;
	slim->extent = slim->first;
	slim->end = bytes / MARK_ALIGN * 2;
	slim->most = most;
	slim->filled[SLIM_BINS / 64] = 1;
	if (slim->end < slim->first + SLIM_MIN_CELLS)
		return false;
	for (size_t bin = 0; bin < bins; bin++) {
		slim->cells[bin].next = bin;
		slim->cells[bin].prev = bin;
	}
	return true;
}

void *mark_slim_take(struct slim *slim, size_t bytes)
{
	return slim_take(slim, bytes);
}

void mark_slim_give(struct slim *slim, void *block)
{
	slim_give(slim, slim_index(slim, block));
}

static void set_length(union cell *block, size_t length)
{
	block[-1].info = length | (block[-1].info & SLIM_PREV_FREE);
}

/* Makes two blocks of @block, the first of @length cells. Returns the other. */
static union cell *cut(union cell *block, size_t length)
{
	union cell *rest = block + length;

	rest[-1].tag = block[-1].tag;
	rest[-1].info = slim_bytes(block) / CELL - length;
	set_length(block, length);
	return rest;
}

static void shrink(struct slim *slim, union cell *block, size_t length)
{
	if (slim_bytes(block) / CELL - length >= SLIM_MIN_CELLS)
		mark_slim_give(slim, cut(block, length));
}

void *mark_slim_take_aligned(struct slim *slim, size_t bytes, size_t align)
{
	size_t length = slim_cells_for(bytes);
	union cell *block, *lead;
	size_t gap;

	if (bytes > slim->most || align > slim->most)
		return NULL;
	/* The gap may pass @align by 16 bytes. */
	block = mark_slim_take(slim, (length + 1) * CELL + align);
	if (!block)
		return NULL;
	gap = slim_gap(block, align);
	if (gap) {
		lead = block;
		block = cut(lead, gap);
		mark_slim_give(slim, lead);
	}
	shrink(slim, block, length);
	return block;
}

bool mark_slim_resize(struct slim *slim, void *block, size_t bytes)
{
	size_t at = slim_index(slim, block);
	size_t have = slim_bytes(block) / CELL;
	size_t length = slim_cells_for(bytes);
	size_t after = at + have;

	if (after > slim->top)
		mark_slim_damaged_at(slim, at);
	if (bytes > slim->most)
		return false;
	if (length <= have) {
		shrink(slim, block, length);
		return true;
	}
	if (after == slim->top) {
		if (!slim_raise_top(slim, at + length))
			return false;
	} else {
		if (!slim_is_free(slim, after))
			return false;
		have += slim->cells[after - 1].info;
		if (have < length)
			return false;
		slim_unlink(slim, after);
		length = slim_split(slim, at, have, length);
	}
	set_length(block, length);
	return true;
}

void *mark_slim_widen(struct slim *slim, void *block, size_t bytes)
{
	size_t at = slim_index(slim, block);
	size_t after = at + slim_bytes(block) / CELL;
	size_t start, end = after;

	if (bytes > slim->most || !(slim_header(block)->info & SLIM_PREV_FREE))
		return NULL;
	start = at - slim_length_before(slim, at);
	if (after == slim->top)
		end = slim->end;
	else if (slim_is_free(slim, after))
		end += slim->cells[after - 1].info;
	if (end - start < slim_cells_for(bytes))
		return NULL;
	slim_unlink(slim, start);
	/* A free of the old address must fail, if the move spares this header. */
	slim->cells[at - 1].tag = slim_tag(slim, TAG_FREE);
	slim->cells[start - 1].tag = slim_tag(slim, TAG_HELD);
	slim->cells[start - 1].info = after - start;
	if (after - start < slim_cells_for(bytes))
		mark_slim_resize(slim, &slim->cells[start], bytes);
	return &slim->cells[start];
}

size_t mark_slim_largest_hole(const struct slim *slim)
{
	for (size_t word = SLIM_BINS / 64; word--;) {
		uint64_t bits = slim->filled[word];

		if (bits)
			return slim
				->cells[word * 64 + 63 - __builtin_clzll(bits)]
				.next;
	}
	return 0;
}

size_t mark_slim_largest(const struct slim *slim)
{
	size_t hole = mark_slim_largest_hole(slim);
	size_t length = hole ? slim->cells[hole - 1].info : 0;
	size_t top = slim->end - slim->top;

	return (top >= SLIM_MIN_CELLS && top > length ? top : length) * CELL;
}

void mark_slim_damaged_at(const struct slim *slim, size_t at)
{
	mark_heap_damaged(slim->name, &slim->cells[at]);
}
