// SPDX-License-Identifier: MIT
/* The external and the null pool. */
#include <stdlib.h>

#include <mark/default.h>

#include "core/settings.h"

static void *external_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	void *block;

	if (align <= MARK_ALIGN)
		return malloc(bytes);
	return posix_memalign(&block, align, bytes) ? NULL : block;
}

static void external_free(struct mark_pool *pool, void *block, size_t bytes)
{
	free(block);
}

struct mark_pool *mark_external_pool(void)
{
	static const struct mark_pool_ops ops = {
		.alloc = external_alloc,
		.free = external_free,
	};
	static struct mark_pool pool = { .ops = &ops, .name = "external" };

	return mark_configured()->external_pool ?: &pool;
}

static void *null_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	return NULL;
}

static const struct mark_pool_ops null_ops = { .alloc = null_alloc };

struct mark_pool mark_refusing_pool = { .ops = &null_ops, .name = "null" };

struct mark_pool *mark_null_pool(void)
{
	return mark_configured()->null_pool ?: MARK_REFUSING_POOL;
}
