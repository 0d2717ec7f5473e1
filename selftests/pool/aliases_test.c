// SPDX-License-Identifier: GPL-2.0-only
/*
 * The external and null pools, and the storage-error hook.
 *
 * Runs on: host asan arm64
 */
#include <kselftest_harness.h>

#include "stats.h"

static MARK_DEFINE_EXCEPTION(out_of_budget);

static struct {
	struct mark_pool *pool;
	size_t bytes;
	const char *why;
} heard;

static void listen(struct mark_pool *pool, size_t bytes, const char *why)
{
	heard.pool = pool;
	heard.bytes = bytes;
	heard.why = why;
}

static void raise_another(struct mark_pool *pool, size_t bytes, const char *why)
{
	mark_raise(out_of_budget, "%zu", bytes);
}

static void allocate(void *pool)
{
	mark_alloc((struct mark_pool *)pool, 5000);
}

TEST(the_external_pool_is_malloc)
{
	char *block = mark_alloc_aligned(mark_external_pool(), 100, 4096);

	EXPECT_EQ(0, (uintptr_t)block % 4096);
	free(block);
	mark_free(mark_external_pool(), strdup("text"));
}

TEST(the_null_pool_refuses)
{
	EXPECT_EQ(NULL, mark_try_alloc(mark_null_pool(), 1));
	EXPECT_EQ(ENOMEM, errno);
}

TEST(the_hook_comes_before_the_raise)
{
	static char buffer[1024] __attribute__((aligned(16)));
	struct mark_arena *arena = mark_arena_create_in(buffer, 1024, 0);
	struct mark_occurrence e;

	EXPECT_EQ(NULL, mark_set_storage_hook(listen));
	EXPECT_EQ(NULL, mark_try_alloc(arena, 5000));
	EXPECT_EQ(NULL, heard.pool);
	ASSERT_TRUE(mark_call_guarded(allocate, arena, &e));
	EXPECT_EQ(mark_as_pool(arena), heard.pool);
	EXPECT_EQ(5000, heard.bytes);
	EXPECT_EQ(&mark_storage_error, e.exception);
	EXPECT_STREQ(
		"5000 bytes from pool \"arena\": no room (0 of 1024 in use)",
		e.message);
	EXPECT_EQ(&listen, mark_set_storage_hook(raise_another));
	ASSERT_TRUE(mark_call_guarded(allocate, mark_null_pool(), &e));
	EXPECT_EQ(&out_of_budget, e.exception);
}

static void allocate_too_much(void *pool)
{
	mark_alloc((struct mark_pool *)pool, (size_t)1 << 46);
}

TEST(a_refusal_names_the_pool_that_caused_it)
{
	MARK_COLLECTION(nodes);
	MARK_COLLECTION(few, .storage_size = 100);
	struct mark_occurrence e;

	ASSERT_TRUE(mark_call_guarded(allocate, few, &e));
	EXPECT_TRUE(strstr(e.message, "\"few\": no room (0 of 100 in use)"));
	ASSERT_TRUE(mark_call_guarded(allocate_too_much, nodes, &e));
	EXPECT_TRUE(
		strstr(e.message, "\"nodes\" on \"default\": it cannot grow"));
	ASSERT_EQ(0, mark_pool_seal(mark_default_pool(), MARK_SEAL_ALLOC));
	ASSERT_TRUE(mark_call_guarded(allocate, mark_default_collection(), &e));
	EXPECT_TRUE(
		strstr(e.message, "on \"default\": allocations are complete"));
}

TEST(unsupported_operations_reach_the_hook)
{
	struct mark_pool_stats stats;

	mark_set_storage_hook(listen);
	EXPECT_EQ(-EOPNOTSUPP, mark_pool_destroy(mark_default_pool()));
	EXPECT_STREQ("it cannot be destroyed", heard.why);
	EXPECT_EQ(-EOPNOTSUPP,
		  mark_pool_seal(mark_null_pool(), MARK_SEAL_ALLOC));
	EXPECT_STREQ("it has no seals", heard.why);
	EXPECT_EQ(-EOPNOTSUPP, mark_pool_stats(mark_null_pool(), &stats));
	EXPECT_STREQ("pool \"null\": it has no statistics", mark_last_error());
}

TEST_HARNESS_MAIN
