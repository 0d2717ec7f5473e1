// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shared heaps under threads that swap blocks, end, and outlive their heaps.
 *
 * Runs on: host asan tsan arm64
 */
#define SHARED_HEAPS_ONLY
#include "heaps.h"

#include "heap/fat/fat.h"

#define THREADS 4
#define HEAPS 12
#define SLOTS 512

static struct mark_heap *heaps[HEAPS];
static size_t nr_heaps;
static pthread_t threads[FAT_THREADS + 20];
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

	for (uint64_t i = seeded_rounds(15000, 1500000); i--;) {
		size_t which = seeded_below(&seed, nr_heaps);
		size_t **slot = &slots[which][seeded_below(&seed, SLOTS)];
		size_t bytes = seeded_size(&seed, i % 64 ? 9 : 18);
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
		if (i % 8192 == 0 && mark_pool_check(heaps[which]))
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
			mark_heap_create("many", 256 * KiB, variant->flags);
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
	ASSERT_EQ(fresh.largest_free, stats_of(heaps[0]).largest_free);
}

/* Leaves what cancellation would, between two stores of an allocation. */
static void *miscount(void *unused __attribute__((unused)))
{
	struct mark_heap_cache *cache;

	warm_up(heaps[0]);
	mark_heap_alloc(heaps[0], 40);
	cache = mark_heap_cache_of(heaps[0]);
	for (size_t cls = 0; cls < MARK_HEAP_CLASSES; cls++)
		if (cache->room[cls])
			cache->room[cls]--;
	return FINE;
}

TEST_F(heap, thread_may_end_with_a_count_one_out)
{
	heaps[0] = self->heap;
	start(1, miscount);
	ASSERT_TRUE(join(1));
	ASSERT_SOUND(self->heap);
}

static void *use_two_in_turn(void *unused)
{
	use_and_wait(unused);
	return use_and_wait(unused);
}

TEST_F(heap, heap_may_go_before_its_threads)
{
	heaps[0] = mark_heap_create("first", MiB, variant->flags);
	start(THREADS, use_two_in_turn);
	meet();
	mark_pool_destroy(heaps[0]);
	/* Most likely at the same address. */
	heaps[0] = mark_heap_create("second", MiB, variant->flags);
	meet();
	meet();
	ASSERT_SOUND(heaps[0]);
	mark_pool_destroy(heaps[0]);
	meet();
	ASSERT_TRUE(join(THREADS));
}

TEST_F(heap, buffer_may_be_made_a_heap_again)
{
	static char buffer[MiB];

	for (int i = 0; i < 3; i++)
		heaps[0] = mark_heap_create_in(buffer, MiB, variant->flags);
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

static void *only_free(void *number)
{
	for (size_t i = 0; i < SLOTS; i++)
		mark_heap_free(heaps[0], slots[(size_t)number][i]);
	meet();
	meet();
	return FINE;
}

TEST_F(heap, idle_threads_hold_a_quarter_at_most)
{
	size_t count = 0;

	heaps[0] = mark_heap_create("idle", 8 * MiB, variant->flags);
	for (size_t i = 0; i < HEAPS * SLOTS; i++)
		slots[i / SLOTS][i % SLOTS] =
			mark_heap_alloc(heaps[0], 512 + i % 16 * 64);
	start(HEAPS, only_free);
	meet();
	while (mark_heap_alloc(heaps[0], 504))
		count++;
	meet();
	ASSERT_TRUE(join(HEAPS));
	/* With the rounding of blocks that settle for a larger class. */
	ASSERT_GT(count * 512, 8 * MiB * 5 / 8);
}

static void free_blocks(void **blocks, size_t count)
{
	while (count--)
		mark_heap_free(heaps[0], blocks[count]);
}

TEST(class_drained_before_the_first_thread_is_cached_again)
{
	static void *blocks[20000];
	const size_t half = ARRAY_SIZE(blocks) / 2;
	const struct cache *cache;

	heaps[0] = mark_heap_create("late", 8 * MiB, MARK_HEAP_FAT);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = mark_heap_alloc(heaps[0], 40);
	cache = fat_cache((struct fat *)heaps[0]);
	free_blocks(blocks, half);
	ASSERT_SOUND(heaps[0]);
	become_threaded();
	free_blocks(blocks + half, half);
	ASSERT_GE(cache->granted, FAT_SHARED_BATCH / 2 * 40);
	ASSERT_SOUND(heaps[0]);
	ASSERT_EQ(0, stats_of(heaps[0]).used);
}

TEST_HARNESS_MAIN
