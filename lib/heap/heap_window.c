// SPDX-License-Identifier: MIT
/*
 * What a heap can do while fork() copies it.
 *
 * The kernel copies pinned pages one by one while other threads run on, so the
 * child's heap is sound only if its records stood still. Yet a fork takes many
 * milliseconds, and a real-time thread must not wait for it. So meanwhile frees
 * are put off, and blocks are cut from the largest free space alone, in a row
 * that the child can walk.
 */
#include "heap/heap.h"

#include <sys/single_threaded.h>

/* How many of the latest frees are searched for a block to use again. */
#define REUSE_DEPTH 16

/* What the link of a block that was put off holds. */
union put_off {
	struct mark_heap_link *link;
	struct {
		uint32_t next;
		uint32_t cls;
	};
};

static void end_row(struct heap *heap)
{
	struct slim *slim = &heap->slim;

	slim->cells[heap->window.at - 1].tag = slim_tag(slim, TAG_FREE);
}

void mark_window_open(struct heap *heap)
{
	struct heap_window *window = &heap->window;
	struct slim *slim = &heap->slim;
	size_t hole;

	window->open = !heap->annotating && !(heap->seals & MARK_SEAL_WRITE);
	if (!window->open)
		return;
	hole = mark_slim_largest_hole(slim);
	if (hole && slim->cells[hole - 1].info > slim->end - slim->top) {
		slim_unlink(slim, hole);
		window->start = hole;
		window->end = hole + slim->cells[hole - 1].info;
	} else {
		window->start = slim->top;
		window->end = 0;
	}
	window->at = window->start;
	window->used = heap->used;
	end_row(heap);
}

void mark_window_close(struct heap *heap)
{
	struct heap_window *window = &heap->window;

	if (!window->open)
		return;
	window->open = false;
	if (window->end)
		slim_link(&heap->slim, window->at, window->end - window->at);
	else
		slim_raise_top(&heap->slim, window->at);
}

/* A free block keeps enough of itself to be one again. */
static size_t row_room(const struct heap *heap)
{
	const struct heap_window *window = &heap->window;

	return (window->end ? window->end - SLIM_MIN_CELLS : heap->slim.end) -
	       window->at;
}

/* Keeps as much of the row as was copied. Frees that were put off are lost. */
void mark_window_close_in_child(struct heap *heap)
{
	struct heap_window *window = &heap->window;

	if (!window->open)
		return;
	window->at = window->start;
	while (!slim_is_free(&heap->slim, window->at)) {
		size_t length = heap->slim.cells[window->at - 1].info;

		if (length < SLIM_MIN_CELLS || length > row_room(heap) ||
		    length & SLIM_PREV_FREE)
			break;
		window->at += length;
	}
	heap->used = window->used;
	heap_count_used(heap, (window->at - window->start) * CELL);
	/* More of it may have been written than the walk could reach. */
	heap->zeroed = heap->zeroed && __libc_single_threaded;
	mark_window_close(heap);
}

static void *extend_row(struct heap *heap, size_t length)
{
	union cell *block = &heap->slim.cells[heap->window.at];

	heap->window.at += length;
	if (!heap->window.end)
		slim_raise_top(&heap->slim, heap->window.at);
	end_row(heap);
	block[-1].info = length;
	__atomic_store_n(&block[-1].tag, slim_tag(&heap->slim, TAG_PLAIN),
			 __ATOMIC_RELEASE);
	heap_count_used(heap, length * CELL);
	return block;
}

static void write_link(struct heap *heap, size_t at, size_t next, size_t cls)
{
	union put_off entry = { .next = next, .cls = cls };

	mark_heap_set_link((struct mark_heap_link *)&heap->slim.cells[at],
			   entry.link, heap->slim.key);
}

static union put_off read_link(const struct heap *heap, size_t at)
{
	const struct mark_heap_link *block =
		(struct mark_heap_link *)&heap->slim.cells[at];

	if (!mark_heap_link_sound(block, heap->slim.key))
		mark_slim_damaged(&heap->slim, block);
	return (union put_off){ block->next };
}

/* Makes a block that was put off one that is held again. */
static void *revive(struct heap *heap, size_t at, size_t cls)
{
	MARK_WRITE(heap->slim.cells[at - 1].tag, slim_tag(&heap->slim, cls));
	return &heap->slim.cells[at];
}

void mark_window_put_off(struct heap *heap, void *block)
{
	size_t at = slim_index(&heap->slim, block);

	write_link(heap, at, heap->window.put_off,
		   heap_held_class(heap, block));
	heap->window.put_off = at;
}

/* A loop asks for what it has just freed, and so can go on for any time. */
static size_t reuse(struct heap *heap, size_t bytes, size_t align)
{
	size_t at = heap->window.put_off, newer = 0;

	for (int depth = 0; at && depth < REUSE_DEPTH; depth++) {
		union put_off entry = read_link(heap, at);
		const union cell *block = &heap->slim.cells[at];

		if (heap_fits(heap_capacity(block, entry.cls), bytes) &&
		    !((uintptr_t)block & (align - 1))) {
			if (newer)
				write_link(heap, newer, entry.next,
					   read_link(heap, newer).cls);
			else
				heap->window.put_off = entry.next;
			revive(heap, at, entry.cls);
			return at;
		}
		newer = at;
		at = entry.next;
	}
	return 0;
}

void *mark_window_alloc(struct heap *heap, size_t bytes, size_t align)
{
	size_t gap = slim_gap(&heap->slim.cells[heap->window.at], align);
	size_t length = slim_cells_for(bytes);
	size_t at;

	if (heap->seals || bytes > heap->slim.most)
		return NULL;
	at = reuse(heap, bytes, align);
	if (at)
		return &heap->slim.cells[at];
	if (gap + length > row_room(heap))
		return NULL;
	if (gap)
		mark_window_put_off(heap, extend_row(heap, gap));
	return extend_row(heap, length);
}

void mark_window_catch_up(struct heap *heap, size_t put_off)
{
	while (put_off) {
		union put_off entry = read_link(heap, put_off);

		heap_free(heap, revive(heap, put_off, entry.cls));
		put_off = entry.next;
	}
}
