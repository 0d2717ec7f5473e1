/* SPDX-License-Identifier: GPL-2.0-only */
/* A pool's counters as a value, for use in an assertion. */
#ifndef SELFTESTS_POOL_STATS_H
#define SELFTESTS_POOL_STATS_H

#include <mark.h>

static inline struct mark_pool_stats stats_of_pool(struct mark_pool *pool)
{
	struct mark_pool_stats stats;

	mark_pool_stats(pool, &stats);
	return stats;
}

#define stats_of(pool) stats_of_pool(mark_as_pool(pool))

#endif /* SELFTESTS_POOL_STATS_H */
