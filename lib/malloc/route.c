// SPDX-License-Identifier: MIT
/* malloc()'s slow paths: which pool serves a call, and who hears of it. */
#include "malloc/route.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "core/error.h"
#include "kernel/region.h"
#include "pool/default.h"

/* Each is set once, when it is ready for use. @heap stays NULL if the pool is of another kind. */
static struct mark_heap *heap;
static struct mark_heap *bypass;
static bool in_use;

#define ACQUIRE(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define RELEASE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELEASE)

static void bind_default(void)
{
	mark_region_overcommit();
	mark_bypass_begin();
	heap = mark_heap_of(mark_default_target());
	mark_bypass_end();
	if (heap && !mark_heap_is_shared(heap))
		mark_quit("malloc cannot use a heap that is MARK_POOL_LOCAL");
	mark_default.serves_malloc = true;
	if (mark_all_diverted)
		mark_divert_all();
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

struct mark_heap *route_heap(void)
{
	need_default();
	return heap;
}

void route_keep_pages(void)
{
	if (route_heap())
		mark_heap_keep_pages(heap);
}

static void create_bypass(void)
{
	struct mark_heap *made = mark_heap_create_bypass();

	if (!made)
		mark_quit("no bypass heap: %s", mark_last_error());
	RELEASE(bypass, made);
}

static struct mark_heap *need_bypass(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_bypass);
	return bypass;
}

/* The heap that @block is from, or NULL for a pool of another kind. */
static inline struct mark_heap *owner(const void *block)
{
	struct mark_heap *from = ACQUIRE(bypass);

	/* A pool that is no heap may get its own memory from the bypass heap. */
	if (from && mark_heap_contains(from, block) && !is_prefixed(block))
		return from;
	return route_heap();
}

static inline const struct mark_observer *
observer_of(const struct mark_heap *from)
{
	if (mark_routing.bypass_depth || (from && from != heap))
		return NULL;
	return mark_routing.divert_depth || mark_all_diverted ?
		       mark_default.observer :
		       NULL;
}

static inline bool admit(const struct mark_observer *observer, size_t bytes)
{
	if (!observer || observer->admit(bytes))
		return true;
	errno = ENOMEM;
	return false;
}

static inline void *report(const struct mark_observer *observer, void *block,
			   size_t bytes)
{
	if (!block && !mark_routing.bypass_depth)
		observer = mark_default.observer;
	if (observer)
		observer->served(block, bytes);
	if (!block)
		errno = ENOMEM;
	return block;
}

MARK_INLINE void *take(struct mark_heap *from, size_t bytes, size_t align,
		       bool zero)
{
	void *block;

	if (from && zero)
		return mark_heap_alloc_zeroed(from, bytes);
	if (from && align <= MARK_ALIGN)
		return from->alloc_slow(from, bytes);
	if (from)
		return mark_heap_alloc_aligned_slow(from, bytes, align);
	block = prefixed_alloc(mark_default.target, bytes, align);
	return block && zero ? memset(block, 0, bytes) : block;
}

MARK_INLINE void *serve(size_t bytes, size_t align, bool zero)
{
	const struct mark_observer *observer;
	void *block;

	if (mark_unlikely(mark_routing.bypass_depth))
		return take(need_bypass(), bytes, align, zero);
	need_default();
	observer = observer_of(heap);
	if (!admit(observer, bytes))
		return NULL;
	block = take(heap, bytes, align, zero);
	if (heap)
		heap_fast_adopt(heap);
	return report(observer, block, bytes);
}

void *route_alloc(size_t bytes, size_t align)
{
	return serve(bytes, align, false);
}

void *route_alloc_zeroed(size_t bytes)
{
	return serve(bytes, MARK_ALIGN, true);
}

static __attribute__((noinline)) void free_to_owner(void *block)
{
	struct mark_heap *from = owner(block);
	const struct mark_observer *observer = observer_of(from);

	if (observer) {
		int saved_errno = errno;

		observer->freeing(block);
		errno = saved_errno;
	}
	if (!from) {
		prefixed_free(mark_default.target, block);
		return;
	}
	from->free_slow(from, block);
	if (from == heap)
		heap_fast_adopt(heap);
}

void route_free(void *block)
{
	if (heap_fast_owns(block))
		heap->free_slow(heap, block);
	else
		free_to_owner(block);
}

size_t route_usable_size(const void *block)
{
	struct mark_heap *from = owner(block);

	return from ? mark_heap_usable_size(from, block) : prefixed_size(block);
}

void *route_realloc(void *block, size_t bytes)
{
	struct mark_heap *from = owner(block);
	const struct mark_observer *observer = observer_of(from);
	void (*freeing)(void *block) = observer ? observer->freeing : NULL;
	void *result;

	if (from && from != heap)
		return mark_heap_realloc(from, block, bytes);
	if (!admit(observer, bytes))
		return NULL;
	result = from ? mark_heap_resize(from, block, bytes, freeing) :
			prefixed_resize(mark_default.target, block, bytes,
					freeing);
	return report(observer, result, bytes);
}
