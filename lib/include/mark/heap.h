/* SPDX-License-Identifier: MIT */
/* Heaps: pools that allocate and free blocks of any size in constant time. */
#ifndef MARK_HEAP_H
#define MARK_HEAP_H

#include <mark/config.h>
#include <mark/heap_cache.h>

MARK_BEGIN_DECLS

/* The largest heap: 32 GiB, less 1 MiB. */
#define MARK_HEAP_MAX (((size_t)32 << 30) - (1 << 20))

/* The smallest fat heap. Below this its size classes would crowd it. */
#define MARK_HEAP_FAT_MIN ((size_t)2 << 20)

/**
 * struct mark_heap - A slim or a fat heap
 * @pool: The heap as any pool, which is how it is sealed, read and destroyed.
 */
struct mark_heap {
	struct mark_pool pool;
	/* private: a fat heap's caches. A local one has one, and a stride of 0. */
	char *caches;
	size_t cache_stride;
	size_t nr_caches;
	/* What serves when the cache does not. */
	void *(*alloc_slow)(struct mark_heap *heap, size_t bytes);
	void (*free_slow)(struct mark_heap *heap, void *block);
};

/* Below level 4 the same names lead to functions that know of no fat heap. */
#if MARK_SM >= 4
#define MARK_HEAP_CREATOR(slim_only)
#else
#define MARK_HEAP_CREATOR(slim_only) __asm__(#slim_only) MARK_NEEDS_SM3
#endif

/**
 * mark_heap_create() - Make a heap in resident memory of its own
 * @name: What messages and sysfs call it, or NULL. It is copied.
 * @size: Its bytes, bookkeeping included. Rounded up to whole pages.
 * @flags: &enum mark_pool_flag bits.
 *
 * Return: The heap, or NULL with errno and mark_last_error() set: EINVAL for
 * an unknown flag or a size too small to hold a block, ENOMEM for a size above
 * %MARK_HEAP_MAX, or the reason why the memory was refused.
 */
struct mark_heap *mark_heap_create(const char *name, size_t size,
				   unsigned int flags)
	MARK_HEAP_CREATOR(mark_heap_create_slim);

/**
 * mark_heap_create_in() - Make a heap in the caller's buffer
 * @buffer: Memory of any alignment and content.
 * @size: Its bytes.
 * @flags: &enum mark_pool_flag bits.
 *
 * Unless it is %MARK_POOL_LOCAL, destroy the heap before @buffer is put to
 * another use: fork() looks at every shared heap.
 *
 * Return: As mark_heap_create().
 */
struct mark_heap *mark_heap_create_in(void *buffer, size_t size,
				      unsigned int flags)
	MARK_HEAP_CREATOR(mark_heap_create_slim_in);

void *mark_heap_alloc_aligned_slow(struct mark_heap *heap, size_t bytes,
				   size_t align);

#if MARK_SM >= 4
MARK_INLINE bool mark_heap_has_cache(const struct mark_heap *heap)
{
	if (MARK_AVOID_TLS && !MARK_READ(heap->nr_caches))
		return false;
	return mark_heap_thread < MARK_READ(heap->nr_caches);
}

MARK_INLINE struct mark_heap_cache *
mark_heap_cache_of(const struct mark_heap *heap)
{
	return (struct mark_heap_cache *)(heap->caches +
					  mark_heap_thread *
						  heap->cache_stride);
}
#endif

/**
 * mark_heap_alloc() - Allocate a block, aligned to %MARK_ALIGN
 * @heap: The heap.
 * @bytes: The size. With 0 the block is still distinct, and must be freed.
 *
 * Context: Bounded time. A fat heap takes no lock, and a shared slim one takes
 * one that inherits priority. Not for signal handlers.
 * Return: The block, or NULL with errno ENOMEM if @heap is full or sealed.
 */
MARK_NEEDS_SM3
MARK_INLINE void *mark_heap_alloc(struct mark_heap *heap, size_t bytes)
{
#if MARK_SM >= 4
	if (mark_heap_has_cache(heap)) {
		void *block =
			mark_heap_cache_alloc(mark_heap_cache_of(heap), bytes);

		if (mark_likely(block))
			return block;
	}
#endif
	return heap->alloc_slow(heap, bytes);
}

/**
 * mark_heap_free() - Give a block back
 * @heap: The heap that it came from. Any thread may free it.
 * @block: The block, or NULL.
 *
 * A second free, or a pointer that is no block of @heap, ends the program with
 * a message. After %MARK_SEAL_WRITE the block stays as it is.
 *
 * Context: As mark_heap_alloc().
 */
MARK_NEEDS_SM3
MARK_INLINE void mark_heap_free(struct mark_heap *heap, void *block)
{
#if MARK_SM >= 4
	if (mark_heap_has_cache(heap) &&
	    mark_heap_cache_free(mark_heap_cache_of(heap), block, 0))
		return;
#endif
	heap->free_slow(heap, block);
}

/**
 * mark_heap_alloc_aligned() - Allocate a block with any alignment
 * @heap: The heap.
 * @bytes: The size.
 * @align: A power of two.
 *
 * Return: As mark_heap_alloc(), or NULL with errno EINVAL for a wrong @align.
 */
MARK_NEEDS_SM3
MARK_INLINE void *mark_heap_alloc_aligned(struct mark_heap *heap, size_t bytes,
					  size_t align)
{
#if MARK_SM >= 4
	if (align <= MARK_ALIGN && mark_is_alignment(align))
		return mark_heap_alloc(heap, bytes);
#endif
	return mark_heap_alloc_aligned_slow(heap, bytes, align);
}

/**
 * mark_heap_free_sized() - mark_heap_free(), faster where the size is constant
 * @heap: The heap.
 * @block: The block, of any alignment, or NULL.
 * @bytes: What was asked for. It is a hint: a wrong size costs only time.
 */
MARK_NEEDS_SM3
MARK_INLINE void mark_heap_free_sized(struct mark_heap *heap, void *block,
				      size_t bytes)
{
#if MARK_SM >= 4
	size_t expected = __builtin_constant_p(bytes) &&
					  bytes <= MARK_HEAP_CLASS_MAX ?
				  mark_heap_class(bytes) :
				  0;

	if (mark_heap_has_cache(heap) &&
	    mark_heap_cache_free(mark_heap_cache_of(heap), block, expected))
		return;
#else
	(void)bytes;
#endif
	heap->free_slow(heap, block);
}

/**
 * mark_heap_realloc() - Change a block's size, in place where that can be done
 * @heap: The heap.
 * @block: The block, or NULL to allocate one.
 * @bytes: The new size. With 0 the result is a block, as from mark_heap_alloc().
 *
 * Context: Constant time, plus the copy if the block moves.
 * Return: The block, aligned to %MARK_ALIGN; or NULL with errno ENOMEM, and
 * @block as it was.
 */
MARK_NEEDS_SM3
void *mark_heap_realloc(struct mark_heap *heap, void *block, size_t bytes);

/**
 * mark_heap_usable_size() - How many bytes of a block the program may use
 * @heap: The heap.
 * @block: The block, or NULL.
 *
 * Return: At least what was asked for; 0 for NULL.
 */
MARK_NEEDS_SM3
size_t mark_heap_usable_size(struct mark_heap *heap, const void *block);

MARK_END_DECLS

#endif /* MARK_HEAP_H */
