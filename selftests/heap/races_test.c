// SPDX-License-Identifier: GPL-2.0-only
/*
 * Races in the fat heap that a seeded scheduler seldom finds. Each is played at
 * every atomic step in turn.
 *
 * Runs on: host arm64
 */
#include <sys/wait.h>

#include <mark.h>

#include "hints.h"
#include "kselftest_harness.h"
#include "scheduler.h"

#define MiB ((size_t)1 << 20)

static struct mark_heap *heap, *other;
static size_t step, first_at, second_at;

#define SOME_RANK (SET_RANKS + 1)

static void add_then_review(void)
{
	if (step == first_at)
		hint_add((struct fat *)heap, SOME_RANK, 64);
	if (step++ == second_at)
		hint_review_rank((struct fat *)heap, SOME_RANK);
}

TEST(root_that_is_set_again_gets_its_rank_back)
{
	struct fat *fat;

	heap = mark_heap_create("wide", 20 * MiB, MARK_HEAP_FAT);
	fat = (struct fat *)heap;
	/* The first segment may have that rank. */
	hint_remove(fat, SOME_RANK, 0);
	for (first_at = 0; first_at < 10; first_at++) {
		for (second_at = first_at; second_at < 20; second_at++) {
			hint_add(fat, SOME_RANK, 1);
			hint_remove(fat, SOME_RANK, 64);
			step = 0;
			scheduler_set_script(add_then_review);
			hint_remove(fat, SOME_RANK, 1);
			scheduler_set_script(NULL);
			ASSERT_TRUE(is_hinted(fat, SOME_RANK, 64))
			TH_LOG("at steps %zu and %zu", first_at, second_at);
		}
	}
	mark_pool_destroy(heap);
}

static void on_thread(void *(*run)(void *unused), void **result)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL) ||
	    pthread_join(thread, result))
		abort();
}

/* Another heap gives the thread its index, so this call takes the inline path. */
static void *allocate_in_open_cache(void *unused __attribute__((unused)))
{
	mark_heap_free(other, mark_heap_alloc(other, 16));
	return mark_heap_alloc(heap, 16);
}

static void seal_then_cancel(void)
{
	if (step == first_at)
		mark_pool_seal(heap, MARK_SEAL_ALLOC);
	if (step++ == second_at)
		pthread_cancel(pthread_self());
}

static void *allocate_until_cancelled(void *unused)
{
	step = 0;
	/* NOLINTNEXTLINE(cert-pos47-c): this is what is being tested. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	scheduler_set_script(seal_then_cancel);
	mark_heap_alloc(heap, 16);
	scheduler_set_script(NULL);
	return unused;
}

/* The next thread gets the same index, and so the cache as it was left. */
TEST(thread_that_is_cancelled_at_any_step_keeps_no_sealed_heap_open)
{
	static char buffer[2 * MiB];
	void *result;

	other = mark_heap_create("other", 2 * MiB, MARK_HEAP_FAT);
	for (first_at = 0; first_at < 30; first_at++) {
		for (second_at = first_at; second_at < first_at + 6;
		     second_at++) {
			heap = mark_heap_create_in(buffer, sizeof(buffer),
						   MARK_HEAP_FAT);
			on_thread(allocate_until_cancelled, &result);
			ASSERT_EQ(PTHREAD_CANCELED, result);
			on_thread(allocate_in_open_cache, &result);
			ASSERT_EQ(NULL, result)
			TH_LOG("at steps %zu and %zu", first_at, second_at);
			mark_pool_destroy(heap);
		}
	}
}

#define BURST 160

static void *burst[BURST];
static size_t unfreed;

static void free_the_rest_during_the_purge(void)
{
	if (!((struct fat *)heap)->purging || step++ != first_at)
		return;
	while (unfreed)
		mark_heap_free(heap, burst[BURST - unfreed--]);
}

/* The others do not wait for that thread, and free where it has already looked. */
TEST(what_others_free_while_one_thread_gives_pages_back_goes_back_too)
{
	for (first_at = 0; first_at < 2000; first_at += 97) {
		heap = (struct mark_heap *)mark_kind_fat.create(NULL, 0);
		ASSERT_TRUE(mark_heap_release_surplus(heap));
		for (unfreed = 0; unfreed < BURST; unfreed++)
			burst[unfreed] = mark_heap_alloc(heap, MiB);
		step = 0;
		scheduler_set_script(free_the_rest_during_the_purge);
		while (unfreed)
			mark_heap_free(heap, burst[BURST - unfreed--]);
		scheduler_set_script(NULL);
		ASSERT_LE(((struct fat *)heap)->resident * GRANULE, 10 * MiB)
		TH_LOG("at step %zu", first_at);
		mark_pool_destroy(heap);
	}
}

/* One word of a slab. The first half is held, and then a quarter has marks. */
#define SMALL ((size_t)16)
#define HELD 32
#define MARKED 16

static char *neighbours[64];
static struct mark_heap_bin *torn_bin;

static void *take_a_word(void *unused)
{
	for (size_t i = 0; i < 64; i++)
		neighbours[i] = mark_heap_alloc(heap, SMALL);
	torn_bin = mark_heap_bin_for(mark_heap_cache_of(heap), SMALL);
	return unused;
}

/* Which of the neighbours are handed out before the heap is full. */
static uint64_t neighbours_served(void)
{
	uint64_t served = 0;

	for (char *block; (block = mark_heap_alloc(heap, SMALL));)
		if ((size_t)(block - neighbours[0]) < 64 * SMALL)
			served |= bit_at((block - neighbours[0]) / SMALL);
	return served;
}

/*
 * The kernel copies a pinned page while other threads write to it. So the child
 * may find the place of one group beside the bits of the next.
 */
TEST(child_frees_only_the_marked_blocks_of_a_torn_group)
{
	void *result;
	int status;

	heap = mark_heap_create("torn", 2 * MiB, MARK_HEAP_FAT);
	/* This keeps the other thread's index from the child. */
	mark_heap_alloc(heap, 100);
	on_thread(take_a_word, &result);
	ASSERT_EQ(neighbours[0] + 63 * SMALL, neighbours[63]);
	ASSERT_EQ(offset_of((struct fat *)heap, neighbours[0]),
		  group_offset(bin_group(torn_bin)));
	for (size_t i = HELD; i < HELD + MARKED; i++)
		mark_heap_set_link((struct mark_heap_link *)neighbours[i], NULL,
				   ((struct fat *)heap)->key);
	torn_bin->bits = ALL_BITS;
	if (!fork())
		_exit(neighbours_served() != bits_at(HELD, MARKED) ||
		      mark_pool_check(heap));
	ASSERT_LT(0, wait(&status));
	ASSERT_EQ(0, status);
	mark_pool_destroy(heap);
}

TEST_HARNESS_MAIN
