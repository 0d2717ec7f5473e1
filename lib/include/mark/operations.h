/* SPDX-License-Identifier: MIT */
/* The operations of a struct mark_pool, whatever its kind. */
#ifndef MARK_OPERATIONS_H
#define MARK_OPERATIONS_H

#include <mark/pool.h>

MARK_BEGIN_DECLS

/**
 * typedef mark_storage_hook_fn - Hears that a pool could not do as asked
 * @pool: The pool.
 * @bytes: The request, or 0 for an operation that the pool does not have.
 * @why: The cause, in words.
 *
 * It runs before mark_alloc() raises Storage_Error, and before an unsupported
 * operation returns -EOPNOTSUPP. It may return, raise or end the program.
 */
typedef void mark_storage_hook_fn(struct mark_pool *pool, size_t bytes,
				  const char *why);

/**
 * mark_set_storage_hook() - Replace the storage-error hook, for all threads
 * @hook: The new one, or NULL for none.
 *
 * Return: The one before.
 */
mark_storage_hook_fn *mark_set_storage_hook(mark_storage_hook_fn *hook);

/* mark/verbs.h describes these, and makes them take every kind of pool. */
int mark_pool_seal(struct mark_pool *pool, unsigned int seals);
int mark_pool_stats(struct mark_pool *pool, struct mark_pool_stats *stats);
int mark_pool_check(struct mark_pool *pool);
int mark_pool_destroy(struct mark_pool *pool);

/* Sets errno for a request that failed. */
MARK_COLD void *mark_pool_refuse(size_t align);

MARK_COLD MARK_NORETURN void mark_pool_raise(struct mark_pool *pool,
					     size_t bytes, size_t align,
					     const char *file, int line);

MARK_INLINE void *mark_pool_alloc(struct mark_pool *pool, size_t bytes,
				  size_t align)
{
	void *block = NULL;

	if (mark_likely(mark_is_alignment(align)))
		block = pool->ops->alloc(pool, bytes, align);
	return mark_likely(block) ? block : mark_pool_refuse(align);
}

MARK_INLINE void mark_pool_free(struct mark_pool *pool, void *block,
				size_t bytes)
{
	if (block && pool->ops->free)
		pool->ops->free(pool, block, bytes);
}

MARK_END_DECLS

#endif /* MARK_OPERATIONS_H */
