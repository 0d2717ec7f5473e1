// SPDX-License-Identifier: GPL-2.0-only
/* The watch's table of threads. */
#include <kunit/test.h>
#include <linux/module.h>

#include "../profile/threads.c"

static struct markpool_threads threads;

static int reset(struct kunit *test)
{
	memset(&threads, 0, sizeof(threads));
	markpool_threads_init(&threads);
	return 0;
}

static void fill(u64 key)
{
	for (int set = 0; set < MARKPOOL_THREAD_SETS; set++)
		for (int way = 0; way < MARKPOOL_THREAD_WAYS; way++)
			threads.sets[set][way] = (struct markpool_thread){
				.key = key, .phase = 1, .faults = 1
			};
}

static void thread_keeps_its_entry(struct kunit *test)
{
	struct markpool_thread *entry = markpool_threads_get(&threads, current);

	KUNIT_ASSERT_NOT_NULL(test, entry);
	KUNIT_EXPECT_PTR_EQ(test, entry,
			    markpool_threads_get(&threads, current));
}

static void reused_id_inherits_nothing(struct kunit *test)
{
	struct markpool_thread *entry;

	fill(key_of(current) ^ 1ULL << 32);
	entry = markpool_threads_get(&threads, current);
	KUNIT_ASSERT_NOT_NULL(test, entry);
	KUNIT_EXPECT_EQ(test, entry->phase, 0);
	KUNIT_EXPECT_EQ(test, entry->faults, 0);
}

static void live_threads_are_never_displaced(struct kunit *test)
{
	/* A test runs in a kernel thread, whose parent never exits. */
	fill(key_of(rcu_dereference_raw(current->real_parent)));
	KUNIT_EXPECT_NULL(test, markpool_threads_get(&threads, current));
	KUNIT_EXPECT_TRUE(test, threads.overflowed);
}

static struct kunit_case cases[] = { KUNIT_CASE(thread_keeps_its_entry),
				     KUNIT_CASE(reused_id_inherits_nothing),
				     KUNIT_CASE(
					     live_threads_are_never_displaced),
				     {} };

static struct kunit_suite suite = {
	.name = "markpool_threads",
	.init = reset,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of markpool's table of threads");
MODULE_LICENSE("GPL");
