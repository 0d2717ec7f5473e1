// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shared heaps under threads that swap blocks, end, and outlive their heaps.
 *
 * Runs on: host asan tsan arm64
 */
#define SHARED_HEAPS_ONLY
#include "heaps.h"

#define THREADS 8
#define HEAPS 4
#define SLOTS 512

static struct mark_heap *heaps[HEAPS];
static size_t nr_heaps;
static pthread_t threads[200];
static pthread_barrier_t barrier;

/* What a thread returns if all went well. */
#define FINE ((void *)1)

static void start(size_t count, void *(*fn)(void *))
{
	pthread_attr_t attr;

	pthread_barrier_init(&barrier, NULL, count + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 * KiB);
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], &attr, fn, (void *)i))
			abort();
}

static bool join(size_t count)
{
	bool fine = true;
	void *result;

	while (count--)
		fine &= !pthread_join(threads[count], &result) &&
			result == FINE;
	return fine;
}

static void meet(void)
{
	pthread_barrier_wait(&barrier);
}

/* A block in a slot starts with its size, and is filled with its low byte. */
static size_t *slots[HEAPS][SLOTS];

static void *swap_blocks(void *number)
{
	uint64_t seed = (uintptr_t)number;

	for (uint64_t i = seeded_rounds(8000, 50000); i--;) {
		size_t which = seeded_below(&seed, nr_heaps);
		size_t **slot = &slots[which][seeded_below(&seed, SLOTS)];
		size_t bytes = seeded_size(&seed, i % 64 ? 9 : 20);
		size_t *block = mark_heap_alloc(heaps[which], 8 + bytes / 2);
		size_t *grown =
			mark_heap_realloc(heaps[which], block, 8 + bytes);

		if (grown) {
			*grown = bytes;
			memset(grown + 1, bytes, bytes);
			block = __atomic_exchange_n(slot, grown,
						    __ATOMIC_ACQ_REL);
			if (block && !is_filled(block + 1, *block, *block))
				return NULL;
		}
		mark_heap_free(heaps[which], block);
		if (i % 4096 == 0 && mark_pool_check(heaps[which]))
			return NULL;
	}
	return FINE;
}

static void swap_and_count(struct __test_metadata *_metadata)
{
	start(THREADS, swap_blocks);
	for (int i = 0; i < 100; i++)
		ASSERT_LE(stats_of(heaps[0]).used, stats_of(heaps[0]).size);
	ASSERT_TRUE(join(THREADS));
	for (size_t which = 0; which < nr_heaps; which++) {
		for (size_t i = 0; i < SLOTS; i++)
			mark_heap_free(heaps[which], slots[which][i]);
		ASSERT_EQ(0, stats_of(heaps[which]).used);
		ASSERT_SOUND(heaps[which]);
	}
}

TEST_F(heap, threads_free_each_others_blocks)
{
	heaps[nr_heaps++] = self->heap;
	swap_and_count(_metadata);
}

TEST_F(heap, threads_share_many_heaps_and_one_that_grows)
{
	heaps[nr_heaps++] = growing_heap(variant->flags);
	while (nr_heaps < HEAPS)
		heaps[nr_heaps++] =
			mark_heap_create("many", 2 * MiB, variant->flags);
	swap_and_count(_metadata);
}

static void *use_and_wait(void *unused __attribute__((unused)))
{
	warm_up(heaps[0]);
	meet();
	meet();
	return FINE;
}

TEST_F(heap, more_threads_than_caches_leave_nothing_behind)
{
	struct mark_pool_stats fresh;

	heaps[0] = mark_heap_create("many", 8 * MiB, variant->flags);
	fresh = stats_of(heaps[0]);
	start(ARRAY_SIZE(threads), use_and_wait);
	meet();
	ASSERT_EQ(0, stats_of(heaps[0]).used);
	meet();
	ASSERT_TRUE(join(ARRAY_SIZE(threads)));
	ASSERT_EQ(0, stats_of(heaps[0]).failures);
	ASSERT_NE(NULL, mark_heap_alloc(heaps[0], fresh.largest_free));
}

static void *use_once(void *unused __attribute__((unused)))
{
	warm_up(heaps[0]);
	return FINE;
}

TEST(cache_of_a_thread_that_has_ended_is_taken_back)
{
	size_t all;

	heaps[0] = mark_heap_create("left", 2 * MiB, MARK_HEAP_FAT);
	all = stats_of(heaps[0]).largest_free;
	warm_up(heaps[0]);
	start(1, use_once);
	ASSERT_TRUE(join(1));
	ASSERT_NE(NULL, mark_heap_alloc(heaps[0], all));
}

static void *use_two_in_turn(void *unused)
{
	use_and_wait(unused);
	return use_and_wait(unused);
}

TEST_F(heap, heap_may_go_before_its_threads)
{
	heaps[0] = mark_heap_create("first", 2 * MiB, variant->flags);
	start(THREADS, use_two_in_turn);
	meet();
	mark_pool_destroy(heaps[0]);
	/* Most likely at the same address. */
	heaps[0] = mark_heap_create("second", 2 * MiB, variant->flags);
	meet();
	meet();
	ASSERT_SOUND(heaps[0]);
	mark_pool_destroy(heaps[0]);
	meet();
	ASSERT_TRUE(join(THREADS));
}

TEST_F(heap, buffer_may_be_made_a_heap_again)
{
	static char buffer[2 * MiB];

	for (int i = 0; i < 3; i++)
		heaps[0] = mark_heap_create_in(buffer, 2 * MiB, variant->flags);
	start(1, use_and_wait);
	meet();
	meet();
	ASSERT_TRUE(join(1));
}

static void *allocate_after_seal(void *unused)
{
	void *block = mark_heap_alloc(heaps[0], 40);

	use_and_wait(unused);
	mark_heap_free(heaps[0], block);
	return mark_heap_alloc(heaps[0], 40) ? NULL : FINE;
}

static void seal_under_threads(struct __test_metadata *_metadata,
			       struct mark_heap *heap, unsigned int seals)
{
	heaps[0] = heap;
	start(THREADS, allocate_after_seal);
	meet();
	ASSERT_EQ(0, mark_pool_seal(heap, seals));
	meet();
	ASSERT_TRUE(join(THREADS));
	ASSERT_SOUND(heap);
}

TEST_F(heap, allocation_seal_reaches_every_thread)
{
	seal_under_threads(_metadata, self->heap, MARK_SEAL_ALLOC);
	ASSERT_EQ(0, stats_of(self->heap).used);
}

TEST_F(heap, write_seal_reaches_every_thread)
{
	seal_under_threads(_metadata, self->heap, MARK_SEAL_WRITE);
}

TEST_HARNESS_MAIN
