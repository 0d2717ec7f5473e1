// SPDX-License-Identifier: MIT
/* When and how a growing heap gives pages back. A sized one never does. */
#include "heap/heap.h"

#include <sys/mman.h>

#include "kernel/sys.h"

/* How much of a huge block moves at a time. */
#define PIECE (256 << 10)

bool mark_heap_advise(char *start, size_t bytes, int advice)
{
	int saved_errno = errno;
	bool done = !mark_sys(madvise, start, bytes, advice);

	errno = saved_errno;
	return done;
}

bool mark_heap_drop_pages(struct heap *heap, char *start, size_t bytes)
{
	uintptr_t first = mark_align_up((uintptr_t)start, mark_page_size());
	uintptr_t end = ((uintptr_t)start + bytes) & -mark_page_size();

	/* The kernel refuses pages that the program has locked. */
	return heap->release != RELEASE_NEVER && first < end &&
	       heap->kind->contains(heap, start + bytes - 1) &&
	       mark_heap_advise((char *)first, end - first, MADV_DONTNEED);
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

	if (bytes < HEAP_HUGE_BLOCK || heap->release < RELEASE_HUGE) {
		memcpy(to, from, bytes);
		return;
	}
	for (; bytes; to += piece, from += piece, bytes -= piece) {
		piece = PIECE - (uintptr_t)from % PIECE;
		piece = piece < bytes ? piece : bytes;
		if (!is_zero(from, piece) || !is_zero(to, piece))
			memcpy(to, from, piece);
		if (piece == PIECE)
			heap->kind->discard(heap, from, piece);
	}
}

bool mark_heap_trim(struct mark_heap *handle)
{
	struct heap *heap = (struct heap *)handle;

	return heap->release != RELEASE_NEVER && !heap->seals &&
	       heap->kind->trim(heap);
}

bool mark_heap_release_surplus(struct mark_heap *handle)
{
	struct heap *heap = (struct heap *)handle;

	heap->kind->lock(heap);
	if (heap->release == RELEASE_HUGE)
		heap->release = RELEASE_SURPLUS;
	heap->kind->unlock(heap);
	return heap->release == RELEASE_SURPLUS;
}

static void restrict_release(struct heap *heap, enum heap_release most)
{
	heap->kind->lock(heap);
	if (heap->release > most)
		heap->release = most;
	/* Or khugepaged might move pages under a real-time thread. */
	mark_heap_advise(heap->region.base, heap->region.size, MADV_NOHUGEPAGE);
	heap->kind->unlock(heap);
}

void mark_heap_keep_pages(struct mark_heap *handle)
{
	struct heap *heap = (struct heap *)handle;

	if (heap->release > RELEASE_ON_TRIM)
		restrict_release(heap, RELEASE_ON_TRIM);
}

bool mark_heap_settle_pool(struct mark_pool *pool, size_t headroom)
{
	struct heap *heap = (struct heap *)mark_heap_of(pool);

	if (heap && heap->growing) {
		heap->kind->settle(heap, headroom);
		restrict_release(heap, RELEASE_NEVER);
	}
	return heap;
}
