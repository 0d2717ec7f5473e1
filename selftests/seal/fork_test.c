// SPDX-License-Identifier: GPL-2.0-only
/*
 * What fork() copies of a pinned process, and what it leaves alone.
 * Runs on: 6.1 6.12
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <mark.h>

#include "abi/system.h"
#include "kselftest_harness.h"
#include "seal/glibc.h"

#define POOL MIB(32)
#define USED MIB(4)

static struct mark_pool *pool;
static char *late_block;

/* This comes before libmark's handlers are registered, and uses new pages. */
static void allocate_in_handler(void)
{
	if (pool)
		late_block = memset(mark_alloc(pool, USED), 2, USED);
}

static void register_early(void)
{
	pthread_atfork(allocate_in_handler, NULL, NULL);
}

static void (*const early)(void)
	__attribute__((section(".preinit_array"), used)) = register_early;

static bool is_filled(const char *block, char value)
{
	return *block == value && !memcmp(block, block + 1, USED - 1);
}

FIXTURE(pinned){};

FIXTURE_VARIANT(pinned)
{
	bool arena;
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(pinned, arena){ .arena = true };
FIXTURE_VARIANT_ADD(pinned, slim){};
FIXTURE_VARIANT_ADD(pinned, fat){ .flags = MARK_HEAP_FAT };

FIXTURE_SETUP(pinned)
{
	pool = variant->arena ? mark_as_pool(mark_arena_create("a", POOL, 0)) :
				mark_as_pool(mark_heap_create("h", POOL,
							      variant->flags));
}

FIXTURE_TEARDOWN(pinned)
{
}

static int use_copy(const char *block)
{
	if ((size_t)read_field("/proc/self/status", "RssAnon:") << 10 >
	    POOL / 4 * 3)
		return 1;
	if (!is_filled(block, 1) || !is_filled(late_block, 2))
		return 2;
	memset(mark_alloc(pool, POOL / 2), 3, POOL / 2);
	return mark_pool_check(pool) || mark_seal(0) ||
			       mark_pool_seal(pool, MARK_SEAL_WRITE) ?
		       3 :
		       0;
}

TEST_F(pinned, a_pools_unused_part_is_not_copied_and_can_be_used)
{
	char *block = memset(mark_alloc(pool, USED), 1, USED);
	long before;
	pid_t child;

	ASSERT_EQ(0, mark_seal(0));
	child = fork();
	if (!child)
		_exit(use_copy(block));
	EXPECT_EQ(0, wait_for(child));

	before = thread_faults();
	block = memset(mark_alloc(pool, USED), 1, USED);
	EXPECT_EQ(before, thread_faults());
	child = _Fork();
	if (!child)
		_exit(!is_filled(block, 1));
	EXPECT_EQ(0, wait_for(child));

	mark_pool_destroy(pool);
	pool = NULL;
	child = fork();
	if (!child)
		_exit(0);
	EXPECT_EQ(0, wait_for(child));
}

/* A second copy of libmark asks for the lock while the first has it. */
TEST(a_fork_does_not_wait_for_a_lock_that_it_holds)
{
	struct rusage before, after;

	ASSERT_EQ(0, mark_seal(0));
	ASSERT_TRUE(mark_glibc_lock_stacks());
	getrusage(RUSAGE_THREAD, &before);
	EXPECT_FALSE(mark_glibc_lock_stacks());
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_EQ(before.ru_nvcsw, after.ru_nvcsw);
	mark_glibc_unlock_stacks();
	EXPECT_TRUE(mark_glibc_lock_stacks());
	mark_glibc_unlock_stacks();
}

static long huge_kib(void)
{
	return read_field("/proc/self/smaps_rollup", "AnonHugePages:");
}

TEST(the_seal_leaves_no_huge_mapping_for_a_fork_to_split)
{
	size_t huge = read_field(
		"/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "");
	char *start = map_private(3 * huge);

	ASSERT_EQ(0, madvise(start, 3 * huge, MADV_HUGEPAGE));
	memset(start, 1, 2 * huge);
	ASSERT_LT(0, huge_kib());
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_EQ(0, huge_kib());
}

TEST_HARNESS_MAIN
