// SPDX-License-Identifier: MIT
/*
 * Locking a shared heap, and what that means during a fork().
 *
 * The kernel copies pinned pages one by one while other threads run on, so the
 * child's heap is sound only if its records stood still. Yet a fork takes many
 * milliseconds, and a real-time thread must not wait for it. So for that time
 * the heap is in a window: blocks are cut from the top alone, in a row that the
 * child can walk, and frees are put off. Any other work waits.
 */
#include "pool/heap.h"

#include <sys/single_threaded.h>
#include <unistd.h>

/* While this thread is inside fork(), the id of the parent process. */
static MARK_TLS pid_t forking_in;

static void in_child(void);

/* Marks where the row ends. */
static void end_row(struct slim *slim, size_t at)
{
	slim->cells[at - 1].tag = slim_tag(slim, TAG_FREE);
}

static void open_window(struct heap *heap)
{
	heap->fork.active = true;
	heap->fork.open = !heap->annotating && !(heap->seals & MARK_SEAL_WRITE);
	heap->fork.top = heap->slim.top;
	heap->fork.used = heap->used;
	if (heap->fork.open)
		end_row(&heap->slim, heap->slim.top);
}

/* Takes the lock. Returns false if another thread is forking. */
static inline bool enter(struct heap *heap)
{
	/* In the child, handlers that were registered before ours run first. */
	if (mark_unlikely(forking_in) && forking_in != getpid())
		in_child();
	mark_heap_lock_take(&heap->lock);
	return !heap->fork.active || forking_in;
}

void mark_heap_unlock(struct heap *heap)
{
	/* Its own handlers may do anything: the kernel is not copying then. */
	if (mark_unlikely(forking_in))
		open_window(heap);
	mark_heap_lock_drop(&heap->lock);
}

/* The forking thread holds the list's lock, and so inherits our priority. */
static MARK_COLD void outwait_fork(struct heap *heap)
{
	do {
		mark_heap_lock_drop(&heap->lock);
		mark_heaps_lock();
		mark_heaps_unlock();
	} while (!enter(heap));
}

void mark_heap_lock(struct heap *heap)
{
	if (!enter(heap))
		outwait_fork(heap);
}

bool mark_heap_lock_unless_forking(struct heap *heap)
{
	if (enter(heap))
		return true;
	mark_heap_lock_drop(&heap->lock);
	return false;
}

static void *extend_row(struct heap *heap, size_t length, size_t tag)
{
	struct slim *slim = &heap->slim;
	union cell *block = &slim->cells[slim->top];

	if (!slim_raise_top(slim, slim->top + length))
		return NULL;
	end_row(slim, slim->top);
	block[-1].info = length;
	__atomic_store_n(&block[-1].tag, slim_tag(slim, tag), __ATOMIC_RELEASE);
	heap_count_used(heap, length * CELL);
	return block;
}

/* The link holds the block's class, and the index of the next one. */
static void put_off(struct heap *heap, void *block)
{
	uint64_t cls = mark_heap_class_of(block, heap->slim.key);

	mark_heap_set_link(block, (void *)(cls << 32 | heap->fork.put_off),
			   heap->slim.key);
	heap->fork.put_off = slim_index(&heap->slim, block);
}

static MARK_COLD void *alloc_in_window(struct heap *heap, size_t bytes,
				       size_t align, size_t tag)
{
	const struct slim *slim = &heap->slim;
	size_t gap = slim_gap(&slim->cells[slim->top], align);

	if (!heap->fork.open || heap->seals || bytes > slim->most ||
	    align > slim->most)
		return NULL;
	if (gap) {
		void *filler = extend_row(heap, gap, TAG_PLAIN);

		if (!filler)
			return NULL;
		put_off(heap, filler);
	}
	return extend_row(heap, slim_cells_for(bytes), tag);
}

void *mark_heap_lock_or_alloc(struct heap *heap, size_t bytes, size_t align,
			      size_t tag)
{
	void *block;

	if (enter(heap))
		return NULL;
	block = alloc_in_window(heap, bytes, align, tag);
	if (block)
		mark_heap_lock_drop(&heap->lock);
	else
		outwait_fork(heap);
	return block;
}

bool mark_heap_lock_or_free(struct heap *heap, void *block)
{
	if (enter(heap))
		return false;
	if (!heap->fork.open) {
		outwait_fork(heap);
		return false;
	}
	put_off(heap, block);
	mark_heap_lock_drop(&heap->lock);
	return true;
}

static void before_fork(void)
{
	struct heap *heap = mark_heaps_lock();

	forking_in = getpid();
	for (; heap; heap = heap->next) {
		mark_heap_lock_take(&heap->lock);
		mark_heap_unlock(heap);
	}
}

static void close_window(struct heap *heap)
{
	struct slim *slim = &heap->slim;
	size_t at;

	mark_heap_lock_take(&heap->lock);
	at = heap->fork.put_off;
	heap->fork = (struct heap_fork){};
	mark_heap_lock_drop(&heap->lock);
	while (at) {
		struct mark_heap_link *block = (void *)&slim->cells[at];
		uint64_t link = (uintptr_t)block->next;

		if (!mark_heap_link_sound(block, slim->key))
			mark_slim_damaged(slim, block);
		MARK_WRITE(slim->cells[at - 1].tag, slim_tag(slim, link >> 32));
		heap_free(heap, block);
		at = (uint32_t)link;
	}
}

static void in_parent(void)
{
	forking_in = 0;
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next)
		close_window(heap);
	mark_heaps_unlock();
	mark_heaps_unlock();
}

/* Keeps as much of the row as was copied. Frees that were put off are lost. */
static void adopt_row(struct heap *heap)
{
	struct slim *slim = &heap->slim;
	size_t at = heap->fork.top;

	while (!slim_is_free(slim, at)) {
		size_t length = slim->cells[at - 1].info;

		if (length < SLIM_MIN_CELLS || length > slim->end - at ||
		    length & SLIM_PREV_FREE)
			break;
		at += length;
	}
	slim_raise_top(slim, at);
	heap->used = heap->fork.used;
	heap_count_used(heap, (at - heap->fork.top) * CELL);
	/* More of it may have been written than the walk could reach. */
	heap->zeroed = heap->zeroed && __libc_single_threaded;
}

static void in_child(void)
{
	if (!forking_in)
		return;
	forking_in = 0;
	mark_heaps_renew();
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next) {
		mark_lock_init(&heap->lock.lock);
		/* The gauge may be shared, and is the parent's. */
		heap->slim.gauge = &heap->own_gauge;
		if (heap->fork.open)
			adopt_row(heap);
		heap->fork = (struct heap_fork){};
		mark_heap_move_gauge(&heap->handle.pool, &heap->own_gauge);
		if (heap->front)
			heap->front->forked(heap);
	}
	mark_heaps_unlock();
}

/* Not on first use: that may be inside malloc(), which this can call. */
static __attribute__((constructor(101))) void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
