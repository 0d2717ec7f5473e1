// SPDX-License-Identifier: MIT
/* malloc()'s slow paths: which pool serves a call, and who hears of it. */
#include "malloc/route.h"

#include <errno.h>
#include <string.h>

#include "core/error.h"
#include "malloc/prefixed.h"
#include "pool/default.h"
#include "pool/heap_realloc.h"

/* Set once each, and last. @heap stays NULL if the pool is of another kind. */
static struct heap *heap;
static struct heap *scratch;
static bool in_use;

#define ACQUIRE(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define RELEASE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELEASE)

/* Closes every thread's cache, which brings each call here. */
static void divert(void)
{
	if (!heap || !heap->front)
		return;
	heap_lock(heap);
	heap->diverted = true;
	heap->front->refresh(heap);
	heap_unlock(heap);
}

static void bind_default(void)
{
	mark_aside_begin();
	heap = heap_of(mark_default_target());
	mark_aside_end();
	if (heap && !heap->shared)
		mark_quit("malloc cannot use a heap that is MARK_POOL_LOCAL");
	mark_default.divert = divert;
	if (ACQUIRE(mark_default.watcher))
		divert();
	RELEASE(in_use, true);
}

static inline void need_default(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (mark_unlikely(!ACQUIRE(in_use)))
		pthread_once(&once, bind_default);
}

bool route_in_use(void)
{
	return ACQUIRE(in_use);
}

struct heap *route_heap(void)
{
	need_default();
	return heap;
}

static void create_scratch(void)
{
	struct heap *made = (struct heap *)mark_kind_slim.create(NULL, 0);

	if (!made)
		mark_quit("no scratch heap: %s", mark_last_error());
	made->region.freezable = false;
	RELEASE(scratch, made);
}

static struct heap *need_scratch(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_scratch);
	return scratch;
}

/* The heap that @block is from, or NULL for a pool of another kind. */
static inline struct heap *owner(const void *block)
{
	struct heap *aside = ACQUIRE(scratch);

	/* Such a pool may get its own memory from the scratch heap. */
	if (aside && heap_contains(aside, block) && !is_prefixed(block))
		return aside;
	return route_heap();
}

static inline const struct mark_watcher *watcher_of(const struct heap *from)
{
	if (mark_aside_depth || (from && from != heap))
		return NULL;
	return ACQUIRE(mark_default.watcher);
}

/* From now on this thread's calls try its cache first. */
static inline void adopt_cache(void)
{
	if (heap && !mark_aside_depth)
		mark_malloc_cache = mark_heap_cache_of(&heap->handle);
}

static inline bool admit(const struct mark_watcher *watcher, size_t bytes)
{
	if (!watcher || watcher->admit(bytes))
		return true;
	errno = ENOMEM;
	return false;
}

static inline void *report(const struct mark_watcher *watcher, void *block,
			   size_t bytes)
{
	if (!block && mark_default.full)
		mark_default.full(bytes);
	if (watcher)
		watcher->served(block, bytes);
	if (!block)
		errno = ENOMEM;
	return block;
}

MARK_INLINE void *take(struct heap *from, size_t bytes, size_t align, bool zero)
{
	void *block;

	if (from && zero)
		return mark_heap_alloc_zeroed(from, bytes);
	if (from && align <= MARK_ALIGN)
		return heap_alloc(from, bytes);
	if (from)
		return mark_heap_alloc_aligned_slow(&from->handle, bytes,
						    align);
	block = prefixed_alloc(mark_default.target, bytes, align);
	return block && zero ? memset(block, 0, bytes) : block;
}

MARK_INLINE void *serve(size_t bytes, size_t align, bool zero)
{
	const struct mark_watcher *watcher;
	void *block;

	if (mark_unlikely(mark_aside_depth))
		return take(need_scratch(), bytes, align, zero);
	need_default();
	watcher = ACQUIRE(mark_default.watcher);
	if (!admit(watcher, bytes))
		return NULL;
	block = take(heap, bytes, align, zero);
	adopt_cache();
	return report(watcher, block, bytes);
}

void *route_alloc(size_t bytes, size_t align)
{
	return serve(bytes, align, false);
}

void *route_alloc_zeroed(size_t bytes)
{
	return serve(bytes, MARK_ALIGN, true);
}

static inline void release(struct heap *from, void *block)
{
	if (from)
		heap_free(from, block);
	else
		prefixed_free(mark_default.target, block);
}

void route_free(void *block)
{
	struct heap *from = owner(block);
	const struct mark_watcher *watcher = watcher_of(from);

	if (watcher) {
		int saved_errno = errno;

		watcher->freeing(block);
		errno = saved_errno;
	}
	release(from, block);
	if (from == heap)
		adopt_cache();
}

size_t route_usable_size(const void *block)
{
	struct heap *from = owner(block);

	return from ? mark_heap_usable_size(&from->handle, block) :
		      prefixed_size(block);
}

/* Returns @block if it can hold @bytes, or else a copy; or NULL. */
static void *resize_or_copy(struct heap *from, void *block, size_t bytes)
{
	size_t have;
	void *copy;

	if (from)
		return mark_heap_resize_or_copy(from, block, bytes);
	have = prefixed_size(block);
	if (bytes <= have)
		return block;
	copy = prefixed_alloc(mark_default.target, bytes, MARK_ALIGN);
	return copy ? memcpy(copy, block, have) : NULL;
}

void *route_realloc(void *block, size_t bytes)
{
	struct heap *from = owner(block);
	const struct mark_watcher *watcher = watcher_of(from);
	void *result;

	if (from && from != heap)
		return mark_heap_realloc(&from->handle, block, bytes);
	if (!admit(watcher, bytes))
		return NULL;
	result = resize_or_copy(from, block, bytes);
	if (result && watcher)
		watcher->freeing(block);
	if (result && result != block)
		release(from, block);
	return report(watcher, result, bytes);
}
