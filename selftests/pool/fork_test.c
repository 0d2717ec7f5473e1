// SPDX-License-Identifier: GPL-2.0-only
/*
 * Growing pools, while fork() is past libmark's own handlers. That is where glibc
 * takes popen()'s lock, whose holder may be allocating.
 *
 * Runs on: host asan
 */
#include <pthread.h>
#include <sys/wait.h>

#include <mark.h>

#include "kselftest_harness.h"
#include "pool/annotate.h"

#define LARGE (3 << 20)
#define DEADLINE_S 20

static struct mark_pool *pool;

static void *grow(void *unused)
{
	char *block = mark_alloc(pool, LARGE);

	return memset(block, 1, LARGE);
}

static void grow_here(void)
{
	grow(NULL);
}

static void grow_here_and_in_a_thread(void)
{
	pthread_t thread;

	grow_here();
	if (pthread_create(&thread, NULL, grow, NULL))
		abort();
	pthread_join(thread, NULL);
}

static void (*before)(void);
static void (*after)(void);

static void run_before(void)
{
	if (before)
		before();
}

static void run_after(void)
{
	if (after)
		after();
}

static void register_early(void)
{
	pthread_atfork(run_before, run_after, run_after);
}

static void (*const early)(void)
	__attribute__((section(".preinit_array"), used)) = register_early;

FIXTURE(growing){};

FIXTURE_VARIANT(growing)
{
	const struct mark_pool_kind *kind;
};

FIXTURE_VARIANT_ADD(growing, alloc_only){ &mark_kind_alloc_only };
FIXTURE_VARIANT_ADD(growing, slim){ &mark_kind_slim };
FIXTURE_VARIANT_ADD(growing, fat){ &mark_kind_fat };

FIXTURE_SETUP(growing)
{
	pool = variant->kind->create(NULL, 0);
	ASSERT_NE(NULL, pool);
}

FIXTURE_TEARDOWN(growing)
{
}

static bool child_is_sound(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(DEADLINE_S);
		_exit(!grow(NULL) || mark_pool_check(pool));
	}
	return waitpid(child, &status, 0) == child && !status;
}

TEST_F(growing, an_earlier_fork_handler_may_make_it_grow)
{
	alarm(3 * DEADLINE_S);
	/* Under a tool, a slim heap serves no other thread during a fork. */
	before = variant->kind == &mark_kind_slim && mark_annotating() ?
			 grow_here :
			 grow_here_and_in_a_thread;
	after = grow_here;
	EXPECT_TRUE(child_is_sound());
	EXPECT_EQ(0, mark_pool_check(pool));
	before = NULL;
	after = NULL;
}

static void *keep_growing(void *stop)
{
	for (int i = 0; i < 2000 && !*(_Atomic bool *)stop; i++)
		mark_alloc(pool, 300 << 10);
	return NULL;
}

TEST_F(growing, a_child_may_find_it_growing)
{
	_Atomic bool stop = false;
	pthread_t thread;

	ASSERT_EQ(0,
		  pthread_create(&thread, NULL, keep_growing, (void *)&stop));
	for (int i = 0; i < 10; i++)
		EXPECT_TRUE(child_is_sound());
	stop = true;
	pthread_join(thread, NULL);
}

TEST(no_size_of_request_wastes_much_of_a_growing_arena)
{
	for (size_t bytes = 1 << 10; bytes < 1 << 20; bytes += bytes / 4) {
		size_t total = 0;
		struct mark_pool_stats stats;

		pool = mark_kind_alloc_only.create(NULL, 0);
		for (; total < 16 << 20; total += bytes)
			mark_alloc(pool, bytes);
		mark_pool_stats(pool, &stats);
		EXPECT_GT(total + total / 6, stats.size)
		TH_LOG("requests of %zu bytes", bytes);
		EXPECT_LE(total, stats.used);
		mark_pool_destroy(pool);
	}
}

TEST_HARNESS_MAIN
