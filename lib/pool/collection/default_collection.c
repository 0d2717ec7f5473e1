// SPDX-License-Identifier: MIT
/* The default collection: counted objects in the default pool. */
#include <mark/default.h>

#include "pool/collection/object.h"

static size_t used, peak;
static uint64_t failures;

static void *count_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	void *object =
		mark_object_alloc(pool, mark_default_pool(), 0, bytes, align);
	size_t now, most = __atomic_load_n(&peak, __ATOMIC_RELAXED);

	if (!object) {
		__atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	now = __atomic_add_fetch(&used, bytes, __ATOMIC_RELAXED);
	while (most < now &&
	       !__atomic_compare_exchange_n(&peak, &most, now, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	return object;
}

static void count_free(struct mark_pool *pool, void *object, size_t bytes)
{
	mark_object_disown(pool, object);
	__atomic_fetch_sub(&used, mark_tag_of(object)->bytes, __ATOMIC_RELAXED);
	mark_object_release(mark_default_pool(), 0, object);
}

static void count_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	stats->used = __atomic_load_n(&used, __ATOMIC_RELAXED);
	stats->size = stats->used;
	stats->peak = __atomic_load_n(&peak, __ATOMIC_RELAXED);
	stats->failures = __atomic_load_n(&failures, __ATOMIC_RELAXED);
}

static struct mark_pool *count_source(struct mark_pool *pool)
{
	return mark_default_pool();
}

struct mark_pool *mark_default_collection(void)
{
	static const struct mark_pool_ops ops = {
		.alloc = count_alloc,
		.free = count_free,
		.stats = count_stats,
		.source = count_source,
	};
	static struct mark_pool pool = { .ops = &ops,
					 .name = "default collection" };

	return &pool;
}
