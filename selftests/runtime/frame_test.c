// SPDX-License-Identifier: GPL-2.0-only
/* alloca in a MARK_FRAME. Runs on: host asan arm64 */
#include "dying.h"
#include "kselftest_harness.h"
#include "support.h"

static NOINLINE void *take_and_return(size_t bytes)
{
	MARK_FRAME;

	return memset(mark_alloca(bytes), 1, bytes);
}

static void take(void *bytes)
{
	mark_alloca(100);
	mark_alloca((size_t)bytes);
}

TEST(blocks_are_freed_when_the_function_returns)
{
	MARK_FRAME;
	char *mine = strcpy(mark_alloca(5), "mine");
	struct mark_task_stats stats;

	for (int i = 0; i < 1000000; i++)
		ASSERT_EQ((void *)(mine + 16),
			  take_and_return(i % 1000 ? 1 : 4096));
	EXPECT_STREQ("mine", mine);
	ASSERT_EQ(0, mark_task_stats(NULL, &stats));
	EXPECT_EQ(16 + 4096, stats.alloca_peak);
}

TEST(pool_is_as_large_as_the_stack)
{
	setenv("MARK_STACK", "1M", 1);
	take_and_return(1 << 20);
	EXPECT_EQ(&mark_storage_error,
		  outcome(take, (void *)(1 << 20)).exception);
}

TEST(impossible_size_raises_and_the_catch_frees)
{
	ASSERT_EQ(0, mark_alloca_init(NULL, 64 << 10));
	EXPECT_EQ(&mark_storage_error,
		  outcome(take, (void *)(8 << 20)).exception);
	EXPECT_EQ(&mark_storage_error,
		  outcome(take, (void *)SIZE_MAX).exception);
	EXPECT_EQ(0, mark_state.alloca_used);
}

TEST(secondary_stack_is_apart)
{
	const char *result;

	{
		MARK_FRAME;

		mark_alloca(64);
		result = mark_ss_printf("result");
	}
	take_and_return(4096);
	EXPECT_STREQ("result", result);
}

static void take_without_a_frame(void)
{
	for (;;)
		mark_alloca(4096);
}

TEST(unhandled_failure_aborts_and_names_the_cure)
{
	EXPECT_TRUE(aborts_with(take_without_a_frame, "only MARK_FRAME or"));
}

static size_t refused;

static void *give_null(size_t bytes)
{
	refused = bytes;
	return NULL;
}

TEST(hook_decides_what_failure_does)
{
	EXPECT_TRUE(!mark_alloca_set_hook(give_null));
	EXPECT_EQ(NULL, mark_alloca(SIZE_MAX));
	EXPECT_EQ(SIZE_MAX, refused);
	EXPECT_TRUE(mark_alloca_set_hook(NULL) == give_null);
	EXPECT_EQ(&mark_storage_error,
		  outcome(take, (void *)SIZE_MAX).exception);
}

TEST_HARNESS_MAIN
