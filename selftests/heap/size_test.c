// SPDX-License-Identifier: GPL-2.0-only
/*
 * How large a heap must be: the manual's bounds, against sequences that are
 * made to reach them, and the size that a growing heap suggests.
 *
 * Runs on: host arm64
 */
#include "heaps.h"

#include "heap/fat/fat.h"

#define RECORDS (8 * KiB)

static char buffer[256 * MiB];
static void *blocks[sizeof(buffer) / 100];

static size_t block_bytes(size_t request)
{
	return request + 40;
}

static size_t slim_bound(size_t live_bytes, size_t count, size_t largest)
{
	return RECORDS + live_bytes + count * (block_bytes(largest) * 17 / 16);
}

static size_t fat_pinned(size_t largest)
{
	return largest <= KiB	   ? 20 * KiB :
	       largest <= 26 * KiB ? 52 * KiB :
				     2 * largest;
}

static size_t fat_bound(size_t count, size_t largest)
{
	size_t pinned = fat_pinned(largest);
	size_t hole = largest <= 256 * KiB ? 2 * pinned :
					     4 * largest + 3 * MiB / 2;

	return 2 * MiB + (count + 1) * (pinned + hole) / 8 * 33;
}

/* The most blocks that the bound allows in a heap of @size. */
static size_t fat_blocks(size_t size, size_t largest)
{
	size_t count = 0;

	while (fat_bound(count + 1, largest) <= size)
		count++;
	return count;
}

/* Each large block shrinks to a pin, and leaves a hole that is just too small. */
static bool survives_pins(size_t size, size_t count, size_t largest,
			  unsigned int flags)
{
	struct mark_heap *heap = mark_heap_create_in(buffer, size, flags);
	void *last = NULL, *next = heap;

	for (size_t i = 0; next && i < count; i++) {
		next = mark_heap_alloc(heap, largest);
		if (last)
			mark_heap_realloc(heap, last, 1);
		last = next;
	}
	mark_pool_destroy(heap);
	return next;
}

TEST(slim_bound_holds_and_is_nearly_reached)
{
	const size_t count = 500;

	for (size_t largest = 1000; largest < 100000; largest *= 3) {
		size_t bound = slim_bound(2 * block_bytes(largest) +
						  count * block_bytes(1),
					  count, largest);

		ASSERT_TRUE(survives_pins(bound, count, largest, 0));
		ASSERT_FALSE(survives_pins(bound * 4 / 5, count, largest, 0));
	}
}

/* Fills the heap, and keeps @count small blocks, evenly spread. */
static bool survives_spread(size_t size, size_t count, size_t largest)
{
	struct mark_heap *heap = mark_heap_create_in(
		buffer, size, MARK_HEAP_FAT | MARK_POOL_LOCAL);
	size_t filled = 0;
	void *large;

	while ((blocks[filled] = mark_heap_alloc(heap, 100)))
		filled++;
	for (size_t i = 1; i <= count; i++)
		blocks[i * filled / (count + 1)] = NULL;
	for (size_t i = 0; i < filled; i++)
		mark_heap_free(heap, blocks[i]);
	large = mark_heap_alloc(heap, largest);
	mark_pool_destroy(heap);
	return large;
}

TEST(fat_bound_holds_and_a_24th_of_it_fails)
{
	for (size_t largest = 800; largest <= 2500000; largest *= 5) {
		size_t count = fat_blocks(sizeof(buffer), largest) - 1;
		size_t bound = fat_bound(count + 1, largest);

		ASSERT_LE(bound, sizeof(buffer));
		ASSERT_TRUE(
			survives_pins(bound, count, largest, MARK_HEAP_FAT));
		ASSERT_TRUE(survives_spread(bound, count, largest));
	}
	ASSERT_FALSE(
		survives_spread(fat_bound(500, 26 * KiB) / 24, 500, 26 * KiB));
}

#define HOARDERS 12

static struct mark_heap *shared;
static pthread_barrier_t idle;
static size_t nr_blocks;

/* Frees every HOARDERS-th block, so that its cache has some from everywhere. */
static void *hoard(void *first)
{
	warm_up(shared);
	for (size_t i = (size_t)first; i < nr_blocks; i += HOARDERS)
		mark_heap_free(shared, blocks[i * 1000003 % nr_blocks]);
	pthread_barrier_wait(&idle);
	pthread_barrier_wait(&idle);
	return NULL;
}

/* Has idle threads cache blocks all over an empty heap, and then allocates. */
static bool survives_hoarders(size_t size, size_t count, size_t bytes)
{
	pthread_t threads[HOARDERS];
	uint64_t seed = bytes;

	shared = mark_heap_create_in(buffer, size, MARK_HEAP_FAT);
	for (nr_blocks = 0; (blocks[nr_blocks] = mark_heap_alloc(
				     shared, 100 + seeded_size(&seed, 12)));)
		nr_blocks++;
	pthread_barrier_init(&idle, NULL, HOARDERS + 1);
	for (size_t i = 0; i < HOARDERS; i++)
		if (pthread_create(&threads[i], NULL, hoard, (void *)i))
			abort();
	pthread_barrier_wait(&idle);
	while (count && mark_heap_alloc(shared, bytes))
		count--;
	pthread_barrier_wait(&idle);
	for (size_t i = 0; i < HOARDERS; i++)
		pthread_join(threads[i], NULL);
	mark_pool_destroy(shared);
	return !count;
}

TEST(fat_bound_holds_whatever_idle_threads_have_cached)
{
	for (size_t largest = 800; largest <= 500000; largest *= 5)
		ASSERT_TRUE(survives_hoarders(
			32 * MiB, fat_blocks(32 * MiB, largest), largest));
	ASSERT_TRUE(survives_hoarders(32 * MiB, 1, 7 * MiB));
	ASSERT_FALSE(survives_hoarders(32 * MiB, 1, 9 * MiB));
}

/* The figures in the bound. */
TEST(no_slab_is_larger_than_the_bound_allows)
{
	mark_fat_init_classes();
	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		const struct fat_class *shape = &mark_fat_classes[cls];
		size_t least = mark_fat_classes[cls - 1].size + 1;

		/* A resize may leave a block half as large again as was asked. */
		ASSERT_LE(shape->granules * GRANULE, fat_pinned(least * 2 / 3));
	}
}

static bool churn(struct mark_heap *heap, uint64_t seed)
{
	size_t slots = 1 + seeded_size(&seed, 12);
	unsigned int bits = 4 + seeded_below(&seed, 18);

	slots = slots << bits > 256 * MiB ? 64 : slots;
	memset(blocks, 0, slots * sizeof(*blocks));
	for (int i = 0; i < 20000; i++) {
		void **slot = &blocks[seeded_below(&seed, slots)];
		size_t bytes = seeded_size(&seed, bits);

		if (seeded_below(&seed, 4)) {
			mark_heap_free(heap, *slot);
			*slot = NULL;
		}
		*slot = mark_heap_realloc(heap, *slot, bytes);
		if (!*slot)
			return false;
	}
	return true;
}

TEST_F(heap, suggested_size_serves_the_same_run)
{
	for (uint64_t seed = 0; seed < seeded_rounds(12, 300); seed++) {
		struct mark_heap *heap = growing_heap(variant->flags);
		struct mark_usage usage;

		ASSERT_TRUE(mark_heap_publish(&heap->pool, &usage));
		ASSERT_TRUE(churn(heap, seed));
		ASSERT_EQ(stats_of(heap).size, usage.size);
		ASSERT_EQ(stats_of(heap).peak, usage.peak);
		mark_pool_destroy(heap);
		heap = mark_heap_create("sized", usage.suggested,
					variant->flags);
		ASSERT_TRUE(churn(heap, seed)) TH_LOG("seed %d", (int)seed);
		mark_pool_destroy(heap);
	}
}

static void *burst_and_idle(void *unused)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < nr_blocks; i++)
		blocks[i] =
			mark_heap_alloc(shared, 768 + seeded_below(&seed, 256));
	for (size_t i = 0; i < nr_blocks; i++)
		mark_heap_free(shared, blocks[i * 1000003 % nr_blocks]);
	pthread_barrier_wait(&idle);
	pthread_barrier_wait(&idle);
	return unused;
}

/* One thread uses @bytes in small blocks, and then another in large ones. */
static bool serves_two_phases(struct mark_heap *heap, size_t bytes)
{
	pthread_t thread;

	shared = heap;
	nr_blocks = bytes / KiB;
	pthread_barrier_init(&idle, NULL, 2);
	if (pthread_create(&thread, NULL, burst_and_idle, NULL))
		abort();
	pthread_barrier_wait(&idle);
	while (bytes && mark_heap_alloc(heap, 256 * KiB))
		bytes -= 256 * KiB;
	pthread_barrier_wait(&idle);
	pthread_join(thread, NULL);
	return !bytes;
}

TEST(suggested_size_serves_a_run_whose_burst_ends_on_an_idle_thread)
{
	for (size_t bytes = 2 * MiB; bytes <= 64 * MiB; bytes *= 2) {
		struct mark_heap *heap = growing_heap(MARK_HEAP_FAT);
		struct mark_usage usage;

		ASSERT_TRUE(mark_heap_publish(&heap->pool, &usage));
		ASSERT_TRUE(serves_two_phases(heap, bytes));
		mark_pool_destroy(heap);
		heap = mark_heap_create("sized", usage.suggested,
					MARK_HEAP_FAT);
		ASSERT_TRUE(serves_two_phases(heap, bytes))
		TH_LOG("%zu MiB", bytes / MiB);
		mark_pool_destroy(heap);
	}
}

TEST_F(heap, frozen_heap_keeps_its_headroom)
{
	struct mark_heap *heap = growing_heap(variant->flags);

	ASSERT_TRUE(mark_heap_settle(&heap->pool, 3 * MiB));
	mark_region_freeze(true);
	ASSERT_NE(NULL, mark_heap_alloc(heap, 3 * MiB));
	ASSERT_EQ(NULL, mark_heap_alloc(heap, 3 * MiB));
	mark_region_freeze(false);
	ASSERT_NE(NULL, mark_heap_alloc(heap, 3 * MiB));
	mark_pool_destroy(heap);
}

TEST_HARNESS_MAIN
