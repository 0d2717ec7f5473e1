// SPDX-License-Identifier: MIT
/* A pool that logs each request, with two of the aliases bound to it. */
#include <stdio.h>

#include <mark.h>

struct tripwire {
	struct mark_pool pool;
	int trips;
};

static void *tripwire_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct tripwire *wire = (struct tripwire *)pool;

	printf("trip %d: %zu bytes\n", ++wire->trips, bytes);
	return mark_try_alloc_aligned(mark_default_pool(), bytes, align);
}

static void tripwire_free(struct mark_pool *pool, void *block, size_t bytes)
{
	mark_free_sized(mark_default_pool(), block, bytes);
}

static const struct mark_pool_ops tripwire_ops = {
	.alloc = tripwire_alloc,
	.free = tripwire_free,
};

static struct tripwire wire = { .pool = { &tripwire_ops, "tripwire" } };

MARK_CONFIG(.null_pool = &wire.pool, .external_pool = &wire.pool);

int main(void)
{
	mark_delete(&wire.pool, mark_new(&wire.pool, double));
	mark_free(mark_null_pool(), mark_alloc(mark_null_pool(), 100));
	mark_free(mark_external_pool(), mark_alloc(mark_external_pool(), 200));
	return 0;
}
