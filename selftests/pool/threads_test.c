// SPDX-License-Identifier: GPL-2.0-only
/*
 * Arenas and collections that threads share.
 *
 * Runs on: host tsan arm64
 */
#include <kselftest_harness.h>

#include "seeded.h"
#include "stats.h"

#define THREADS 4
#define BLOCKS 20000

struct worker {
	pthread_t thread;
	struct mark_pool *pool;
	uintptr_t *blocks[BLOCKS];
	size_t count;
};

static struct worker workers[THREADS];

/* Each block holds its own slot's address, which an overlap would spoil. */
static void *work(void *arg)
{
	struct worker *worker = arg;
	uint64_t seed = worker - workers;

	for (; worker->count < BLOCKS; worker->count++) {
		uintptr_t **slot = &worker->blocks[worker->count];

		mark_free(worker->pool, mark_try_alloc(worker->pool, 8));
		*slot = mark_try_alloc(worker->pool, 8 + seeded_size(&seed, 7));
		if (!*slot)
			break;
		**slot = (uintptr_t)slot;
	}
	return NULL;
}

static void start(struct mark_pool *pool)
{
	for (int i = 0; i < THREADS; i++) {
		workers[i].pool = pool;
		pthread_create(&workers[i].thread, NULL, work, &workers[i]);
	}
}

/* Returns how many blocks were made, or 0 if any two overlap. */
static size_t finish(void)
{
	size_t total = 0;

	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	for (struct worker *w = workers; w < workers + THREADS; w++)
		for (size_t i = 0; i < w->count; i++, total++)
			if (*w->blocks[i] != (uintptr_t)&w->blocks[i])
				return 0;
	return total;
}

TEST(arena_blocks_do_not_overlap)
{
	struct mark_arena *arena = mark_arena_create("shared", 16 << 20, 0);

	start(mark_as_pool(arena));
	EXPECT_EQ(THREADS * BLOCKS, finish());
	EXPECT_EQ(0, mark_pool_check(arena));
}

TEST(a_seal_takes_no_block_that_was_handed_out)
{
	struct mark_arena *arena = mark_arena_create("shared", 16 << 20, 0);
	size_t used;

	start(mark_as_pool(arena));
	while (stats_of(arena).used < 100000)
		sched_yield();
	ASSERT_EQ(0, mark_pool_seal(arena, MARK_SEAL_ALLOC));
	used = stats_of(arena).used;
	EXPECT_NE(0, finish());
	EXPECT_EQ(used, stats_of(arena).used);
}

TEST(an_alloc_only_pool_grows_under_threads)
{
	struct mark_pool *pool = MARK_KIND_ALLOC_ONLY->create(NULL, 0);
	size_t size = stats_of(pool).size;

	start(pool);
	EXPECT_EQ(THREADS * BLOCKS, finish());
	EXPECT_GT(stats_of(pool).size, 4 * size);
	EXPECT_LT(stats_of(pool).overhead, stats_of(pool).size / 20);
	EXPECT_EQ(0, mark_pool_check(pool));
}

static size_t finalized;

static void count(void *object)
{
	__atomic_fetch_add(&finalized, 1, __ATOMIC_RELAXED);
}

TEST(a_collection_finalises_each_object_once)
{
	{
		MARK_COLLECTION(shared, .finalize = count);

		start(mark_as_pool(shared));
		EXPECT_EQ(THREADS * BLOCKS, finish());
		EXPECT_EQ(0, mark_pool_check(shared));
	}
	EXPECT_EQ(2 * THREADS * BLOCKS, finalized);
}

TEST_HARNESS_MAIN
