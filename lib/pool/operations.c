// SPDX-License-Identifier: MIT
/* The operations of a struct mark_pool, and what happens when they fail. */
#include <mark/operations.h>

#include <errno.h>

#include <mark/exception.h>

#include "core/error.h"

static mark_storage_hook_fn *storage_hook;

mark_storage_hook_fn *mark_set_storage_hook(mark_storage_hook_fn *hook)
{
	return __atomic_exchange_n(&storage_hook, hook, __ATOMIC_ACQ_REL);
}

static void call_hook(struct mark_pool *pool, size_t bytes, const char *why)
{
	mark_storage_hook_fn *hook =
		__atomic_load_n(&storage_hook, __ATOMIC_ACQUIRE);

	if (hook)
		hook(pool, bytes, why);
}

static const char *name_of(const struct mark_pool *pool)
{
	return pool->name ? pool->name : "unnamed";
}

static MARK_COLD int unsupported(struct mark_pool *pool, const char *why)
{
	call_hook(pool, 0, why);
	return mark_fail(EOPNOTSUPP, "pool \"%s\": %s", name_of(pool), why);
}

int mark_pool_seal(struct mark_pool *pool, unsigned int seals)
{
	int err;

	if (!seals || seals & ~(MARK_SEAL_ALLOC | MARK_SEAL_WRITE))
		return mark_fail(EINVAL, "%#x is no seal for a pool", seals);
	if (!pool->ops->seal)
		return unsupported(pool, "it has no seals");
	err = pool->ops->seal(pool, seals | MARK_SEAL_ALLOC);
	if (err == -EOPNOTSUPP)
		call_hook(pool, 0, "it cannot have that seal");
	return err;
}

int mark_pool_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	*stats = (struct mark_pool_stats){ 0 };
	if (!pool->ops->stats)
		return unsupported(pool, "it has no statistics");
	pool->ops->stats(pool, stats);
	return 0;
}

int mark_pool_check(struct mark_pool *pool)
{
	if (!pool->ops->check)
		return unsupported(pool, "it has no checker");
	return pool->ops->check(pool);
}

int mark_pool_destroy(struct mark_pool *pool)
{
	if (!pool)
		return 0;
	if (!pool->ops->destroy)
		return unsupported(pool, "it cannot be destroyed");
	pool->ops->destroy(pool);
	return 0;
}

void *mark_pool_refuse(size_t align)
{
	errno = mark_is_alignment(align) ? ENOMEM : EINVAL;
	return NULL;
}

/* Moves *@pool to the pool that refused, and leaves its counters in @stats. */
static const char *find_cause(struct mark_pool **pool, size_t bytes,
			      struct mark_pool_stats *stats)
{
	for (;; *pool = (*pool)->ops->source(*pool)) {
		bool too_large;

		*stats = (struct mark_pool_stats){ 0 };
		if ((*pool)->ops->stats)
			(*pool)->ops->stats(*pool, stats);
		too_large = stats->size && bytes > stats->largest_free;
		if (stats->seals & MARK_SEAL_ALLOC)
			return "allocations are complete";
		if (too_large && stats->guarantees & MARK_GUARANTEE_BOUNDED)
			return "no room";
		if (!(*pool)->ops->source)
			return too_large ? "it cannot grow" : "refused";
	}
}

void mark_pool_raise(struct mark_pool *pool, size_t bytes, size_t align,
		     const char *file, int line)
{
	struct mark_pool *refuser = pool;
	struct mark_pool_stats stats;
	const char *why = find_cause(&refuser, bytes, &stats);

	if (!mark_is_alignment(align))
		why = "the alignment is no power of two";
	call_hook(pool, bytes, why);
	mark_raise_at(&mark_storage_error, file, line,
		      "%zu bytes from pool \"%s%s%s\": %s (%zu of %zu in use)",
		      bytes, name_of(pool), refuser == pool ? "" : "\" on \"",
		      refuser == pool ? "" : name_of(refuser), why, stats.used,
		      stats.size);
}
