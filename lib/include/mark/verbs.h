/* SPDX-License-Identifier: MIT */
/* One set of verbs for an arena, a heap, a collection or a struct mark_pool. */
#ifndef MARK_VERBS_H
#define MARK_VERBS_H

#include <mark/arena.h>
#include <mark/collection.h>
#include <mark/heap.h>
#include <mark/operations.h>

/* The type of a handle picks the inline path, at compile time. */
enum mark_path {
	MARK_PATH_POOL,
	MARK_PATH_ARENA,
	MARK_PATH_HEAP
};

#ifdef __cplusplus
constexpr mark_path mark_path_for(struct mark_pool *)
{
	return MARK_PATH_POOL;
}

constexpr mark_path mark_path_for(struct mark_collection *)
{
	return MARK_PATH_POOL;
}

constexpr mark_path mark_path_for(struct mark_arena *)
{
	return MARK_PATH_ARENA;
}

constexpr mark_path mark_path_for(struct mark_heap *)
{
	return MARK_PATH_HEAP;
}

#define MARK_PATH_OF(pool) mark_path_for(true ? nullptr : (pool))
#else
/* clang-format off */
#define MARK_PATH_OF(pool) _Generic((pool),		\
	struct mark_pool *: MARK_PATH_POOL,		\
	struct mark_collection *: MARK_PATH_POOL,	\
	struct mark_arena *: MARK_PATH_ARENA,		\
	struct mark_heap *: MARK_PATH_HEAP)
/* clang-format on */
#endif

/* Only a handle of a pool has a @path, and each starts with a struct mark_pool. */
MARK_INLINE struct mark_pool *
mark_pool_by(enum mark_path path __attribute__((unused)), void *handle)
{
	return (struct mark_pool *)handle;
}

MARK_INLINE void *mark_alloc_by(enum mark_path path, struct mark_pool *pool,
				size_t bytes, size_t align)
{
	if (path == MARK_PATH_ARENA)
		return mark_arena_alloc((struct mark_arena *)pool, bytes,
					align);
#if MARK_SM >= 3
	if (path == MARK_PATH_HEAP)
		return mark_heap_alloc_aligned((struct mark_heap *)pool, bytes,
					       align);
#endif
	return mark_pool_alloc(pool, bytes, align);
}

MARK_INLINE void *mark_alloc_or_raise_by(enum mark_path path,
					 struct mark_pool *pool, size_t bytes,
					 size_t align, const char *file,
					 int line)
{
	void *block = mark_alloc_by(path, pool, bytes, align);

	if (mark_unlikely(!block))
		mark_pool_raise(pool, bytes, align, file, line);
	return block;
}

MARK_INLINE void mark_free_by(enum mark_path path, struct mark_pool *pool,
			      void *block, size_t bytes)
{
#if MARK_SM >= 3
	if (path == MARK_PATH_HEAP && bytes)
		mark_heap_free_sized((struct mark_heap *)pool, block, bytes);
	else if (path == MARK_PATH_HEAP)
		mark_heap_free((struct mark_heap *)pool, block);
#endif
	if (path == MARK_PATH_POOL)
		mark_pool_free(pool, block, bytes);
}

/**
 * mark_as_pool() - See any pool as a ``struct mark_pool *``
 * @pool: An arena, a heap, a collection or a pool, as in all that follows.
 */
#define mark_as_pool(pool) mark_pool_by(MARK_PATH_OF(pool), pool)

/**
 * mark_try_alloc_aligned() - Allocate an aligned block, without raising
 * @pool: The pool.
 * @bytes: The size. With 0 the block is still distinct.
 * @align: A power of two.
 *
 * Return: The block; or NULL with errno ENOMEM, or EINVAL for a wrong @align.
 * The pool stays usable.
 */
#define mark_try_alloc_aligned(pool, bytes, align) \
	mark_alloc_by(MARK_PATH_OF(pool), mark_as_pool(pool), bytes, align)

/**
 * mark_try_alloc() - Allocate a block aligned as malloc() does, without raising
 * @pool: The pool.
 * @bytes: The size.
 */
#define mark_try_alloc(pool, bytes) \
	mark_try_alloc_aligned(pool, bytes, MARK_ALIGN)

/**
 * mark_try_new() - Allocate room for one object of a type, without raising
 * @pool: The pool.
 * @type: The type. The object is not initialised.
 */
#define mark_try_new(pool, type)                                        \
	((__typeof__(type) *)mark_try_alloc_aligned(pool, sizeof(type), \
						    __alignof__(type)))

#if MARK_CANNOT_RAISE
MARK_REFUSED("with -fno-exceptions a raise would skip destructors")
void *mark_alloc_in_cxx(void);
#define mark_alloc_aligned(pool, bytes, align) mark_alloc_in_cxx()
#else
/**
 * mark_alloc_aligned() - Allocate an aligned block, or raise Storage_Error
 * @pool: The pool.
 * @bytes: The size.
 * @align: A power of two.
 */
#define mark_alloc_aligned(pool, bytes, align)                                \
	mark_alloc_or_raise_by(MARK_PATH_OF(pool), mark_as_pool(pool), bytes, \
			       align, __FILE__, __LINE__)
#endif

/**
 * mark_alloc() - Allocate a block, or raise Storage_Error
 * @pool: The pool.
 * @bytes: The size.
 */
#define mark_alloc(pool, bytes) mark_alloc_aligned(pool, bytes, MARK_ALIGN)

/**
 * mark_new() - Allocate room for one object of a type, or raise Storage_Error
 * @pool: The pool.
 * @type: The type. The object is not initialised.
 */
#define mark_new(pool, type)                                        \
	((__typeof__(type) *)mark_alloc_aligned(pool, sizeof(type), \
						__alignof__(type)))

/**
 * mark_free_sized() - Give back a block whose size is known
 * @pool: The pool that it came from. An alloc-only one does nothing.
 * @block: The block, or NULL.
 * @bytes: The size that was asked for.
 */
#define mark_free_sized(pool, block, bytes) \
	mark_free_by(MARK_PATH_OF(pool), mark_as_pool(pool), block, bytes)

/**
 * mark_free() - Give a block back
 * @pool: The pool that it came from. An alloc-only one does nothing.
 * @block: The block, or NULL.
 */
#define mark_free(pool, block) mark_free_sized(pool, block, 0)

/**
 * mark_delete() - Give back an object from mark_new()
 * @pool: The pool that it came from.
 * @object: The object, or NULL.
 */
#define mark_delete(pool, object) \
	mark_free_sized(pool, object, sizeof(*(object)))

/**
 * mark_pool_seal() - Seal a pool, for good
 * @pool: The pool.
 * @seals: MARK_SEAL_ALLOC or MARK_SEAL_WRITE.
 *
 * An arena gives its unused pages back, and touching them is then fatal.
 *
 * Return: 0, or a negative errno with the cause in mark_last_error(): -EINVAL
 * for an unknown seal, -EOPNOTSUPP for one that the pool cannot have.
 */
#define mark_pool_seal(pool, seals) mark_pool_seal(mark_as_pool(pool), seals)

/**
 * mark_pool_stats() - Read a pool's counters
 * @pool: The pool.
 * @stats: The &struct mark_pool_stats to fill in.
 *
 * Return: 0, or -EOPNOTSUPP if it keeps none.
 */
#define mark_pool_stats(pool, stats) mark_pool_stats(mark_as_pool(pool), stats)

/**
 * mark_pool_check() - Verify a pool's invariants, changing nothing
 * @pool: The pool. The time taken grows with its blocks.
 *
 * Return: 0, or a negative errno with the damage in mark_last_error().
 */
#define mark_pool_check(pool) mark_pool_check(mark_as_pool(pool))

/**
 * mark_pool_destroy() - Release a pool and every block in it
 * @pool: The pool, or NULL. No other thread may be using it.
 *
 * Return: 0, or -EOPNOTSUPP for a pool that lasts, such as the default one.
 */
#define mark_pool_destroy(pool) mark_pool_destroy(mark_as_pool(pool))

#endif /* MARK_VERBS_H */
