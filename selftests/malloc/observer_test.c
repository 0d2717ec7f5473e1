// SPDX-License-Identifier: GPL-2.0-only
/*
 * The observer hears of each diverted call once, but of none that bypasses.
 *
 * Runs on: host arm64
 */
#include "common.h"

#include "heap/routing.h"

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

static const struct mark_observer observer = { admit, served, freeing };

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
	mark_default_observe(&observer);
	ASSERT_TRUE(malloc(40) && malloc(MiB) && saw(""));
	ASSERT_TRUE(!malloc(1UL << 50) && saw("n"));
	ASSERT_TRUE(mark_try_alloc(mark_default_pool(), 1) && saw("as"));
	mark_divert_all();
	ASSERT_TRUE((block = malloc(40)) && saw("as"));
	ASSERT_TRUE(realloc(block, 39) == block && saw("afs"));
	ASSERT_TRUE((block = realloc(block, MiB)) && saw("afs"));
	ASSERT_TRUE(!realloc(block, 1UL << 50) && saw("an"));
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

static void *allocate_when_diverted(void *fine)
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
	pthread_create(&thread, NULL, allocate_when_diverted, &result);
	pthread_barrier_wait(&barrier);
	mark_default_observe(&observer);
	mark_divert_all();
	pthread_barrier_wait(&barrier);
	pthread_join(thread, &result);
	ASSERT_EQ(&result, result);
}

/* Whether this thread's next malloc() stays on the fast path. */
static bool is_fast(void)
{
	return heap_fast_alloc(40);
}

static void *allocate_beside_scope(void *fine)
{
	warm_up();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	free(malloc(40));
	return is_fast() && saw("") ? fine : NULL;
}

TEST(a_scope_diverts_its_own_thread_alone)
{
	pthread_t thread;
	void *result;

	warm_up();
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, allocate_beside_scope, &result);
	pthread_barrier_wait(&barrier);
	{
		MARK_NO_ALLOC_SCOPE;

		ASSERT_TRUE(!malloc(40));
		{
			MARK_NO_ALLOC_SCOPE;
		}
		mark_default_observe(&observer);
		free(malloc(40));
		ASSERT_TRUE(saw("asf") && !is_fast());
		pthread_barrier_wait(&barrier);
		pthread_join(thread, &result);
	}
	ASSERT_EQ(&result, result);
	events[0] = '\0';
	free(malloc(40));
	ASSERT_TRUE(is_fast() && saw(""));
}

TEST(blocks_that_bypass_are_never_seen)
{
	char *own = malloc(40), *block;

	warm_up();
	mark_bypass_begin();
	ASSERT_FALSE(in_pool(malloc(40)));
	mark_default_observe(&observer);
	mark_divert_all();
	mark_bypass_begin();
	block = strdup("bypass");
	mark_bypass_end();
	ASSERT_TRUE(in_pool(own = realloc(own, 400)));
	free(own);
	ASSERT_FALSE(in_pool(calloc(1, 40)));
	mark_bypass_end();
	mark_region_freeze(true);
	block = realloc(block, 4 * MiB);
	ASSERT_STREQ("bypass", block);
	ASSERT_GE(malloc_usable_size(block), 4 * MiB);
	free(block);
	ASSERT_TRUE(saw(""));
	ASSERT_TRUE(in_pool(malloc(40)) && saw("as"));
}

TEST_HARNESS_MAIN
