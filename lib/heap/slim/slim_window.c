// SPDX-License-Identifier: MIT
/*
 * What a slim heap can do while fork() copies it.
 *
 * The kernel copies pinned pages one by one while other threads run on, so the
 * child's heap is sound only if its records stood still. Yet a fork takes many
 * milliseconds, and a real-time thread must not wait for it. So meanwhile frees
 * are put off, and blocks are cut from the largest free space alone, in a row
 * that the child can walk. A heap that can grow does so, and never makes an
 * allocation wait: fork() takes locks of libc's that the caller may hold.
 */
#include "heap/slim/slim.h"

#include <sys/single_threaded.h>

/* How many of the latest frees are searched for a block to use again. */
#define REUSE_DEPTH 16

static void end_row(struct slim_heap *self)
{
	struct slim *slim = &self->slim;

	slim->cells[self->window.at - 1].tag = slim_tag(slim, TAG_FREE);
}

static bool may_grow(const struct slim_heap *self)
{
	return self->heap.growing && !mark_region_is_frozen(&self->heap.region);
}

void mark_window_open(struct slim_heap *self)
{
	struct heap_window *window = &self->window;
	struct slim *slim = &self->slim;
	size_t hole;

	window->open = !self->heap.annotating &&
		       !(self->heap.seals & MARK_SEAL_WRITE);
	if (!window->open)
		return;
	hole = may_grow(self) ? 0 : mark_slim_largest_hole(slim);
	if (hole && slim->cells[hole - 1].info > slim->end - slim->top) {
		slim_unlink(slim, hole);
		window->start = hole;
		window->end = hole + slim->cells[hole - 1].info;
	} else {
		window->start = slim->top;
		window->end = 0;
	}
	window->at = window->start;
	window->used = self->used;
	end_row(self);
}

void mark_window_close(struct slim_heap *self)
{
	struct heap_window *window = &self->window;

	if (!window->open)
		return;
	window->open = false;
	if (window->end)
		slim_link(&self->slim, window->at, window->end - window->at);
	else
		slim_raise_top(&self->slim, window->at);
}

/* A free block keeps enough of itself to be one again. */
static size_t row_room(const struct slim_heap *self)
{
	const struct heap_window *window = &self->window;

	return (window->end ? window->end - SLIM_MIN_CELLS : self->slim.end) -
	       window->at;
}

/* Keeps as much of the row as was copied. Frees that were put off are lost. */
void mark_window_close_in_child(struct slim_heap *self)
{
	struct heap_window *window = &self->window;

	if (!window->open)
		return;
	mark_region_finish_growth(&self->heap.region);
	window->at = window->start;
	while (!slim_is_free(&self->slim, window->at)) {
		size_t length = self->slim.cells[window->at - 1].info;

		if (length < SLIM_MIN_CELLS || length > row_room(self) ||
		    length & SLIM_PREV_FREE)
			break;
		window->at += length;
	}
	self->used = window->used;
	slim_count_used(self, (window->at - window->start) * CELL);
	/* More of it may have been written than the walk could reach. */
	self->zeroed = self->zeroed && __libc_single_threaded;
	mark_window_close(self);
}

static void *extend_row(struct slim_heap *self, size_t length)
{
	union cell *block = &self->slim.cells[self->window.at];

	self->window.at += length;
	if (!self->window.end)
		slim_raise_top(&self->slim, self->window.at);
	end_row(self);
	block[-1].info = length;
	__atomic_store_n(&block[-1].tag, slim_tag(&self->slim, TAG_HELD),
			 __ATOMIC_RELEASE);
	slim_count_used(self, length * CELL);
	return block;
}

/* The tag of a block that was put off. Unlike others, its top bit is clear. */
static uint32_t checksum(const struct slim *slim, size_t at)
{
	const union cell *link = &slim->cells[at];

	return (at + link->next + ((uint64_t)link->prev << 32)) * slim->key >>
	       33;
}

static void write_link(struct slim *slim, size_t at, size_t next)
{
	slim->cells[at] = (union cell){ .next = next };
	slim->cells[at - 1].tag = checksum(slim, at);
}

bool mark_window_holds(const struct slim *slim, const void *block)
{
	return slim_header(block)->tag ==
	       checksum(slim, slim_index(slim, block));
}

static size_t read_link(const struct slim *slim, size_t at)
{
	if (!mark_window_holds(slim, &slim->cells[at]))
		mark_slim_damaged_at(slim, at);
	return slim->cells[at].next;
}

/* Makes a block that was put off one that is held again. */
static void *revive(struct slim *slim, size_t at)
{
	slim->cells[at - 1].tag = slim_tag(slim, TAG_HELD);
	return &slim->cells[at];
}

void mark_window_put_off(struct slim_heap *self, void *block)
{
	size_t at = slim_index(&self->slim, block);

	/* This dies if another thread has freed it meanwhile. */
	mark_slim_capacity(&self->heap, block);
	write_link(&self->slim, at, self->window.put_off);
	self->window.put_off = at;
}

/* A loop asks for what it has just freed, and so can go on for any time. */
static size_t reuse(struct slim_heap *self, size_t bytes, size_t align)
{
	size_t at = self->window.put_off, newer = 0;
	struct slim *slim = &self->slim;

	for (int depth = 0; at && depth < REUSE_DEPTH; depth++) {
		const union cell *block = &slim->cells[at];
		size_t next = read_link(slim, at);

		if (heap_fits(slim_bytes(block) - CELL, bytes) &&
		    !((uintptr_t)block & (align - 1))) {
			if (newer)
				write_link(slim, newer, next);
			else
				self->window.put_off = next;
			revive(slim, at);
			return at;
		}
		newer = at;
		at = next;
	}
	return 0;
}

void *mark_window_alloc(struct slim_heap *self, size_t bytes, size_t align)
{
	size_t gap = slim_gap(&self->slim.cells[self->window.at], align);
	size_t length = slim_cells_for(bytes);
	size_t at;

	if (self->heap.seals || bytes > self->slim.most)
		return NULL;
	at = reuse(self, bytes, align);
	if (at)
		return &self->slim.cells[at];
	if (gap + length > row_room(self) &&
	    (self->window.end || !mark_slim_grow(self, (gap + length) * CELL)))
		return NULL;
	if (gap)
		mark_window_put_off(self, extend_row(self, gap));
	return extend_row(self, length);
}

void mark_window_catch_up(struct slim_heap *self, size_t put_off)
{
	while (put_off) {
		size_t next = read_link(&self->slim, put_off);

		mark_slim_free(&self->heap.handle,
			       revive(&self->slim, put_off));
		put_off = next;
	}
}
