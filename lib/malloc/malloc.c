// SPDX-License-Identifier: MIT
/* The C library's allocation functions, with glibc's behaviour at the edges. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/region.h"
#include "malloc/route.h"

/* Exports @function as @name too. */
#define ALIAS(name, function) \
	__asm__(".globl " #name "\n.set " #name ", " #function)

/* From C23. */
void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t align, size_t bytes);

static __attribute__((noinline)) void *
refill(struct mark_heap_cache *cache, struct mark_heap_bin *bin, size_t bytes)
{
	return cache->ops->refill(cache, bin) ?: route_alloc(bytes, MARK_ALIGN);
}

/* Each slow path is a tail call, so that the fast one needs no stack frame. */
void *malloc(size_t bytes)
{
	struct mark_heap_cache *cache = mark_routing.cache;
	struct mark_heap_bin *bin;
	void *block;

	if (!mark_heap_cache_serves(cache, bytes))
		return route_alloc(bytes, MARK_ALIGN);
	bin = mark_heap_bin_for(cache, bytes);
	block = mark_heap_bin_pop(cache, bin);
	return mark_likely(block) ? block : refill(cache, bin, bytes);
}

void free(void *block)
{
	route_free_fast(block);
}

void free_sized(void *block, size_t bytes)
{
	route_free_fast(block);
}

void free_aligned_sized(void *block, size_t align, size_t bytes)
{
	route_free_fast(block);
}

/* On overflow, a size that no pool has: it is refused, and counted, as such. */
static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

void *calloc(size_t count, size_t size)
{
	size_t bytes = product(count, size);
	void *block = heap_fast_alloc(bytes);

	return block ? memset(block, 0, bytes) : route_alloc_zeroed(bytes);
}

/* These two stand apart, so that a block which stays costs no stack frame. */
static __attribute__((noinline)) void *move(void *block, size_t bytes,
					    struct mark_heap_bin *bin)
{
	return heap_cache_move(mark_routing.cache, bin, block, bytes) ?:
		       route_realloc(block, bytes);
}

static __attribute__((noinline)) void *free_for_null(void *block)
{
	free(block);
	return NULL;
}

void *realloc(void *block, size_t bytes)
{
	struct mark_heap_bin *bin;

	if (!block)
		return malloc(bytes);
	if (!bytes)
		return free_for_null(block);
	return heap_cache_keeps(mark_routing.cache, block, bytes, &bin) ?
		       block :
		       move(block, bytes, bin);
}

void *reallocarray(void *block, size_t count, size_t size)
{
	return realloc(block, product(count, size));
}

/* Rounds any other alignment up to a power of two. */
void *memalign(size_t align, size_t bytes)
{
	if (align <= MARK_ALIGN)
		return malloc(bytes);
	if (align > SIZE_MAX / 2 + 1) {
		errno = EINVAL;
		return NULL;
	}
	align = 2UL << (63 - __builtin_clzl(align - 1));
	return heap_fast_alloc_aligned(bytes, align) ?:
						       route_alloc(bytes, align);
}

void *aligned_alloc(size_t align, size_t bytes)
{
	return memalign(align, bytes);
}

int posix_memalign(void **result, size_t align, size_t bytes)
{
	void *block;

	if (align < sizeof(void *) || !mark_is_alignment(align))
		return EINVAL;
	block = memalign(align, bytes);
	if (!block)
		return ENOMEM;
	*result = block;
	return 0;
}

void *valloc(size_t bytes)
{
	return memalign(mark_page_size(), bytes);
}

void *pvalloc(size_t bytes)
{
	size_t rounded = mark_align_up(bytes, mark_page_size());

	return memalign(mark_page_size(), rounded < bytes ? bytes : rounded);
}

size_t malloc_usable_size(void *block)
{
	struct mark_heap_bin *bin;

	return block ? heap_cache_capacity(mark_routing.cache, block, &bin) ?:
		       route_usable_size(block) :
		       0;
}

ALIAS(cfree, free);
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_free, free);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
