// SPDX-License-Identifier: MIT
/* A growing heap's dealings with the kernel. A sized one has none. */
#include "heap/heap.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "kernel/sys.h"
#include "pool/annotate.h"

/* Small, as under mlockall() each step counts against the user's limit. */
#define LEAST_STEP (256 << 10)

#define SMALL_BLOCK (32 << 10)
#define HUGE_PAGE (2 << 20)

/* Below this, writing zeroes is cheaper than asking about the pages. */
#define WORTH_ASKING (256 << 10)

struct span {
	char *start;
	char *end;
};

/* As a system call that leaves errno alone, for free() must. */
static bool advise(char *start, size_t bytes, int advice)
{
	return !mark_sys(madvise, start, bytes, advice);
}

static bool extend(struct heap *heap, size_t bytes)
{
	struct mark_region *region = &heap->region;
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
	if (heap->annotating)
		mark_annotate_grow(old_end, end - old_end);
	MARK_WRITE(heap->slim.end, slim_index(&heap->slim, end));
	MARK_WRITE(heap->slim.usage->size, region->size);
	if (heap->front)
		heap->front->refresh(heap);
	return true;
}

/*
 * Small blocks soon fill what they are given, so a heap that has many of them
 * grows by one huge page at a time, and faults it in at once.
 */
static bool extend_densely(struct heap *heap, size_t least)
{
	char *start = heap->region.base + heap->region.size;
	size_t bytes = mark_align_up((uintptr_t)start + least, HUGE_PAGE) -
		       (uintptr_t)start;

	if (!extend(heap, bytes))
		return false;
	advise(start, bytes, MADV_HUGEPAGE);
	advise(start, bytes, MADV_POPULATE_WRITE);
	return true;
}

/* Makes the top large enough for a block of @top_bytes, however rounded. */
bool mark_heap_grow(struct heap *heap, size_t top_bytes)
{
	size_t have = (heap->slim.end - heap->slim.top) * CELL;
	size_t step = heap->region.size / 16 + LEAST_STEP;

	if (!heap->growing || heap->seals || top_bytes > MARK_HEAP_MAX)
		return false;
	top_bytes += 2 * CELL * SLIM_MIN_CELLS;
	if (top_bytes <= have)
		return true;
	if (heap->lazy && top_bytes <= SMALL_BLOCK &&
	    heap->region.size >= HUGE_PAGE &&
	    extend_densely(heap, top_bytes - have))
		return true;
	return (step > top_bytes - have && extend(heap, step)) ||
	       extend(heap, top_bytes - have);
}

static struct span whole_pages(char *start, size_t bytes)
{
	uintptr_t mask = mark_page_size() - 1;
	char *end = start + bytes;

	return (struct span){ start + (-(uintptr_t)start & mask),
			      end - ((uintptr_t)end & mask) };
}

/* Makes zeroes of the whole pages in the range, and frees their memory. */
bool mark_heap_drop_pages(struct heap *heap, char *start, size_t bytes)
{
	struct span pages = whole_pages(start, bytes);

	/* The kernel refuses pages that the program has locked. */
	return heap->lazy && heap_contains(heap, start + bytes - 1) &&
	       advise(pages.start, pages.end - pages.start, MADV_DONTNEED);
}

static bool is_resident(char *page)
{
	unsigned char state;

	return mincore(page, 1, &state) || state & 1;
}

/* Zeroes a range of the caller's, and faults in none that was not in use. */
void mark_heap_zero(struct heap *heap, char *start, size_t bytes)
{
	struct span pages = whole_pages(start, bytes);
	bool dropped = false;

	if (bytes >= WORTH_ASKING && MARK_READ(heap->lazy) &&
	    !is_resident(whole_pages(start, bytes / 2).end)) {
		heap_lock(heap);
		dropped = mark_heap_drop_pages(heap, start, bytes);
		heap_unlock(heap);
	}
	if (dropped) {
		memset(start, 0, pages.start - start);
		memset(pages.end, 0, start + bytes - pages.end);
	} else {
		memset(start, 0, bytes);
	}
}

static bool is_zero(const char *start, size_t bytes)
{
	return !*start && !memcmp(start, start + 1, bytes - 1);
}

/*
 * A huge block moves a piece at a time, and its old pages go as it does. Pieces
 * that are zeroes stay unwritten. So it takes no more memory than it had.
 */
void mark_heap_move(struct heap *heap, char *to, char *from, size_t bytes)
{
	size_t piece;

	if (bytes < HEAP_HUGE_BLOCK || !MARK_READ(heap->lazy)) {
		memcpy(to, from, bytes);
		return;
	}
	for (; bytes; to += piece, from += piece, bytes -= piece) {
		piece = WORTH_ASKING - (uintptr_t)from % WORTH_ASKING;
		piece = piece < bytes ? piece : bytes;
		if (!is_zero(from, piece) || !is_zero(to, piece))
			memcpy(to, from, piece);
		if (piece == WORTH_ASKING && heap_lock_unless_forking(heap)) {
			mark_heap_drop_pages(heap, from, piece);
			heap_unlock(heap);
		}
	}
}

/* Spares the links at the start of a free block, and the length at its end. */
static bool trim(struct heap *heap, size_t at, size_t length)
{
	return length * CELL >= WORTH_ASKING &&
	       mark_heap_drop_pages(heap, (char *)&heap->slim.cells[at + 1],
				    (length - 3) * CELL);
}

bool mark_heap_trim(struct heap *heap)
{
	const struct slim *slim = &heap->slim;
	const union cell *cells = slim->cells;
	bool trimmed = false;

	heap_lock(heap);
	if (heap->lazy && !heap->seals) {
		trimmed = trim(heap, slim->top, slim->extent - slim->top);
		for (size_t bin = slim_bin(WORTH_ASKING / CELL);
		     bin < SLIM_BINS; bin++)
			for (size_t at = cells[bin].next; at != bin;
			     at = cells[at].next)
				trimmed |= trim(heap, at, cells[at - 1].info);
	}
	heap_unlock(heap);
	return trimmed;
}

bool mark_heap_keep_pages(struct mark_pool *pool, size_t headroom)
{
	struct heap *heap = heap_of(pool);

	if (!heap)
		return false;
	heap_lock(heap);
	MARK_WRITE(heap->lazy, false);
	mark_heap_grow(heap, headroom);
	/* Or khugepaged might move pages under a real-time thread. */
	if (heap->growing)
		advise(heap->region.base, heap->region.size, MADV_NOHUGEPAGE);
	heap_unlock(heap);
	return true;
}

bool mark_heap_move_usage(struct mark_pool *pool, struct mark_usage *usage)
{
	struct heap *heap = heap_of(pool);

	if (!heap || !heap->shared)
		return false;
	heap_lock(heap);
	heap->slim.usage = usage;
	MARK_WRITE(usage->size, heap->region.size);
	MARK_WRITE(usage->peak, heap->peak);
	slim_suggest_size(&heap->slim);
	heap_unlock(heap);
	return true;
}
