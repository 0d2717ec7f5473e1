// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much a call does when it finds a fat heap full, counted in atomic steps.
 *
 * Runs on: host arm64
 */
#include <mark.h>

#include "heap/fat/fat.h"
#include "kselftest_harness.h"
#include "scheduler.h"
#include "seeded.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define SIZE (32 * MiB)
#define BLOCKS 12000

static char buffer[SIZE];
static struct mark_heap *heap;
static void *blocks[BLOCKS];
static size_t steps, kept;

static void count_step(void)
{
	steps++;
}

#define STEPS_OF(call)                            \
	({                                        \
		steps = 0;                        \
		scheduler_set_script(count_step); \
		call;                             \
		scheduler_set_script(NULL);       \
		steps;                            \
	})

/* Uses half of the heap, and then frees all but @kept blocks from all over it. */
static void *fill_cache(void *unused)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = mark_heap_alloc(heap, 16 + seeded_size(&seed, 13));
	for (size_t i = kept; i < BLOCKS; i++)
		mark_heap_free(heap, blocks[i * 1000003 % BLOCKS]);
	return unused;
}

static void make_heap(void)
{
	mark_pool_destroy(heap);
	heap = mark_heap_create_in(buffer, SIZE, MARK_HEAP_FAT);
}

static void use_up_the_top(void)
{
	while (((struct fat *)heap)->top < ((struct fat *)heap)->end)
		mark_heap_alloc(heap, 256 * KiB);
}

/* What it takes to refuse a request that has only the fixed budget. */
static size_t usual_steps(void)
{
	void *block;

	make_heap();
	fill_cache(NULL);
	use_up_the_top();
	do
		STEPS_OF(block = mark_heap_alloc(heap, 128 * KiB));
	while (block);
	return steps;
}

static void fill_cache_of(bool ended_thread)
{
	pthread_t thread;

	if (!ended_thread)
		fill_cache(NULL);
	else if (pthread_create(&thread, NULL, fill_cache, NULL) ||
		 pthread_join(thread, NULL))
		abort();
}

TEST(long_request_that_held_blocks_rule_out_is_refused_as_soon_as_any)
{
	size_t usual;

	kept = BLOCKS / 6;
	usual = usual_steps();
	for (int ended = 0; ended < 2; ended++) {
		for (size_t bytes = 24 * MiB; bytes < SIZE; bytes += MiB) {
			void *block;

			make_heap();
			fill_cache_of(ended);
			ASSERT_GE(usual, STEPS_OF(block = mark_heap_alloc(
							  heap, bytes)));
			ASSERT_EQ(NULL, block);
		}
	}
}

TEST(long_request_that_only_cached_blocks_hinder_is_served)
{
	for (int ended = 0; ended < 2; ended++) {
		for (size_t held = 0; held < 8 * MiB; held += MiB) {
			make_heap();
			for (size_t i = 0; i < held / KiB; i++)
				mark_heap_alloc(heap, KiB);
			fill_cache_of(ended);
			ASSERT_NE(NULL, mark_heap_alloc(heap, 30 * MiB - held));
		}
	}
}

/* A block that grows by little is first offered more room than it asked for. */
TEST(refused_resize_empties_caches_only_once)
{
	size_t spent[2];

	kept = BLOCKS / 2;
	for (int resizing = 0; resizing < 2; resizing++) {
		void *block, *old;

		make_heap();
		old = mark_heap_alloc(heap, 512 * KiB);
		fill_cache(NULL);
		use_up_the_top();
		spent[resizing] = STEPS_OF(
			block = mark_heap_realloc(heap, resizing ? old : NULL,
						  600 * KiB));
		ASSERT_EQ(NULL, block);
	}
	ASSERT_LT(spent[1], spent[0] * 5 / 4);
}

static void *free_blocks(void *count)
{
	for (size_t i = 0; i < (size_t)count; i++)
		mark_heap_free(heap, blocks[i]);
	return NULL;
}

static void produce(void)
{
	for (int i = 0; i < 1000; i++)
		mark_heap_alloc(heap, 64);
}

TEST(thread_that_only_allocates_is_fast_again_once_there_is_room)
{
	size_t before, count = 0;
	pthread_t thread;

	make_heap();
	before = STEPS_OF(produce());
	while ((blocks[count] = mark_heap_alloc(heap, 256 * KiB)))
		count++;
	ASSERT_EQ(0, pthread_create(&thread, NULL, free_blocks, (void *)count));
	pthread_join(thread, NULL);
	ASSERT_LT(STEPS_OF(produce()), 2 * before);
}

TEST_HARNESS_MAIN
