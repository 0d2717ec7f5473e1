// SPDX-License-Identifier: GPL-2.0-only
/*
 * Races in the fat heap that a seeded scheduler seldom finds. Each is played at
 * every atomic step in turn.
 *
 * Runs on: host arm64
 */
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

TEST_HARNESS_MAIN
