// SPDX-License-Identifier: MIT
/* A growing slim heap's dealings with the kernel. A sized one has none. */
#include "heap/slim/slim.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "pool/annotate.h"

/* Small, as under mlockall() each step counts against the user's limit. */
#define LEAST_STEP (256 << 10)

#define SMALL_BLOCK (32 << 10)

#define WORTH_TRIMMING (256 << 10)

/* From this size on, new pages serve better than writing zeroes to old ones. */
#define WORTH_DROPPING (4 << 20)

static bool extend(struct slim_heap *self, size_t bytes)
{
	struct mark_region *region = &self->heap.region;
	char *old_end = region->base + region->size;
	int saved_errno = errno;
	int error, state;
	char *end;

	bytes = mark_align_up(bytes, mark_page_size());
	if (bytes > MARK_HEAP_MAX - region->size)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	error = mark_region_grow(region, bytes);
	pthread_setcancelstate(state, NULL);
	errno = saved_errno;
	if (error)
		return false;
	end = region->base + region->size;
	if (self->heap.annotating)
		mark_annotate_grow(old_end, end - old_end);
	MARK_WRITE(self->slim.end, slim_index(&self->slim, end));
	MARK_WRITE(self->slim.usage->size, region->size);
	return true;
}

/*
 * Small blocks soon fill what they are given, so a heap that has many of them
 * grows by one huge page at a time, and faults it in at once.
 */
static bool extend_densely(struct slim_heap *self, size_t least)
{
	char *start = self->heap.region.base + self->heap.region.size;
	size_t bytes = mark_align_up((uintptr_t)start + least, HEAP_HUGE_PAGE) -
		       (uintptr_t)start;

	if (!extend(self, bytes))
		return false;
	mark_heap_advise(start, bytes, MADV_HUGEPAGE);
	mark_heap_advise(start, bytes, MADV_POPULATE_WRITE);
	return true;
}

/* Makes the top large enough for a block of @top_bytes, however rounded. */
bool mark_slim_grow(struct slim_heap *self, size_t top_bytes)
{
	size_t have = (self->slim.end - self->slim.top) * CELL;
	size_t step = self->heap.region.size / 16 + LEAST_STEP;

	if (!self->heap.growing || self->heap.seals ||
	    top_bytes > MARK_HEAP_MAX)
		return false;
	top_bytes += 2 * CELL * SLIM_MIN_CELLS;
	if (top_bytes <= have)
		return true;
	if (self->heap.release >= RELEASE_HUGE && top_bytes <= SMALL_BLOCK &&
	    self->heap.region.size >= HEAP_HUGE_PAGE &&
	    extend_densely(self, top_bytes - have))
		return true;
	return (step > top_bytes - have && extend(self, step)) ||
	       extend(self, top_bytes - have);
}

void mark_slim_discard(struct heap *heap, char *start, size_t bytes)
{
	if (!slim_lock_unless_forking(to_slim(heap)))
		return;
	mark_heap_drop_pages(heap, start, bytes);
	slim_unlock(to_slim(heap));
}

void mark_slim_zero(struct slim_heap *self, char *start, size_t bytes)
{
	size_t page = mark_page_size();
	size_t tail = ((uintptr_t)start + bytes) % page;
	bool dropped = false;

	if (bytes >= WORTH_DROPPING && self->heap.release >= RELEASE_HUGE &&
	    slim_lock_unless_forking(self)) {
		dropped = mark_heap_drop_pages(&self->heap, start, bytes);
		slim_unlock(self);
	}
	if (dropped) {
		memset(start, 0, -(uintptr_t)start % page);
		memset(start + bytes - tail, 0, tail);
	} else {
		memset(start, 0, bytes);
	}
}

/* Spares the links at the start of a free block, and the length at its end. */
static bool trim(struct slim_heap *self, size_t at, size_t length)
{
	return length * CELL >= WORTH_TRIMMING &&
	       mark_heap_drop_pages(&self->heap,
				    (char *)&self->slim.cells[at + 1],
				    (length - 3) * CELL);
}

bool mark_slim_trim(struct heap *heap)
{
	struct slim_heap *self = to_slim(heap);
	const struct slim *slim = &self->slim;
	const union cell *cells = slim->cells;
	bool trimmed;

	slim_lock(self);
	trimmed = trim(self, slim->top, slim->extent - slim->top);
	for (size_t bin = slim_bin(WORTH_TRIMMING / CELL); bin < SLIM_BINS;
	     bin++)
		for (size_t at = cells[bin].next; at != bin;
		     at = cells[at].next)
			trimmed |= trim(self, at, cells[at - 1].info);
	slim_unlock(self);
	return trimmed;
}

void mark_slim_settle(struct heap *heap, size_t headroom)
{
	slim_lock(to_slim(heap));
	mark_slim_grow(to_slim(heap), headroom);
	slim_unlock(to_slim(heap));
}
