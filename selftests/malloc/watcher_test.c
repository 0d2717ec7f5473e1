// SPDX-License-Identifier: GPL-2.0-only
/*
 * A watcher sees each call once, on every thread, but none made aside.
 *
 * Runs on: host arm64
 */
#include "common.h"

#include "pool/aside.h"

/* A letter for each event on this thread. */
static __thread char events[64];
static bool refusing;

static bool admit(size_t bytes __attribute__((unused)))
{
	strcat(events, "a");
	return !refusing;
}

static void served(void *block, size_t bytes __attribute__((unused)))
{
	strcat(events, block ? "s" : "n");
}

static void freeing(void *block __attribute__((unused)))
{
	strcat(events, "f");
	errno = EIO;
}

static void full(size_t bytes __attribute__((unused)))
{
	strcat(events, "!");
}

static const struct mark_watcher watcher = { admit, served, freeing };

static bool saw(const char *expected)
{
	bool same = !strcmp(events, expected);

	events[0] = '\0';
	return same;
}

TEST(each_call_is_seen_once)
{
	void *block;

	warm_up();
	mark_default.full = full;
	ASSERT_TRUE(!malloc(1UL << 50) && saw("!"));
	mark_default_watch(&watcher);
	ASSERT_TRUE((block = malloc(40)) && saw("as"));
	ASSERT_TRUE(realloc(block, 39) == block && saw("afs"));
	ASSERT_TRUE((block = realloc(block, MiB)) && saw("afs"));
	ASSERT_TRUE(!realloc(block, 1UL << 50) && saw("a!n"));
	ASSERT_TRUE(calloc(1, 40) && memalign(64, 40) && saw("asas"));
	refusing = true;
	ASSERT_TRUE(!malloc(40) && errno == ENOMEM && saw("a"));
	ASSERT_TRUE(!realloc(block, 1) && saw("a"));
	refusing = false;
	errno = 0;
	free(block);
	free(NULL);
	ASSERT_TRUE(!errno && saw("f"));
}

static pthread_barrier_t barrier;

static void *allocate_when_watched(void *fine)
{
	warm_up();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	free(malloc(40));
	return saw("asf") ? fine : NULL;
}

TEST(fast_path_of_another_thread_is_diverted)
{
	pthread_t thread;
	void *result;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, allocate_when_watched, &result);
	pthread_barrier_wait(&barrier);
	mark_default_watch(&watcher);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, &result);
	ASSERT_EQ(&result, result);
}

TEST(blocks_made_aside_are_never_seen)
{
	char *own = malloc(40), *block;

	warm_up();
	mark_aside_begin();
	ASSERT_FALSE(in_pool(malloc(40)));
	mark_default_watch(&watcher);
	mark_aside_begin();
	block = strdup("aside");
	mark_aside_end();
	ASSERT_TRUE(in_pool(own = realloc(own, 400)));
	free(own);
	ASSERT_FALSE(in_pool(calloc(1, 40)));
	mark_aside_end();
	mark_region_freeze(true);
	block = realloc(block, 4 * MiB);
	ASSERT_STREQ("aside", block);
	ASSERT_GE(malloc_usable_size(block), 4 * MiB);
	free(block);
	ASSERT_TRUE(saw(""));
	ASSERT_TRUE(in_pool(malloc(40)) && saw("as"));
}

TEST_HARNESS_MAIN
