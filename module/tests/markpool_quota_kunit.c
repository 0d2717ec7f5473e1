// SPDX-License-Identifier: GPL-2.0-only
/* Per-user quotas, in a table that is this module's own. */
#include <kunit/test.h>

#include "../quota.c"

#define POOLS MARKPOOL_RESOURCE_POOLS
#define MOST MARKPOOL_USER_POOLS_MAX

static void each_user_has_the_whole_limit(struct kunit *test)
{
	/* More users than the table has buckets. */
	const uid_t nr_users = 2 * HASH_SIZE(quota_table);

	for (uid_t id = 0; id < nr_users; id++) {
		kuid_t uid = KUIDT_INIT(id);

		KUNIT_ASSERT_EQ(test, markpool_quota_take(uid, POOLS, MOST), 0);
		KUNIT_EXPECT_EQ(test, markpool_quota_take(uid, POOLS, 1),
				-ENOSPC);
	}
	for (uid_t id = 0; id < nr_users; id++)
		markpool_quota_return(KUIDT_INIT(id), POOLS, MOST);
	KUNIT_EXPECT_TRUE(test, hash_empty(quota_table));
}

static void refusal_leaves_nothing_and_does_not_wrap(struct kunit *test)
{
	kuid_t uid = KUIDT_INIT(1);

	KUNIT_EXPECT_EQ(test, markpool_quota_take(uid, POOLS, MOST + 1),
			-ENOSPC);
	KUNIT_EXPECT_TRUE(test, hash_empty(quota_table));

	KUNIT_ASSERT_EQ(test, markpool_quota_take(uid, POOLS, 2), 0);
	KUNIT_EXPECT_EQ(test, markpool_quota_take(uid, POOLS, ULONG_MAX),
			-ENOSPC);
	markpool_quota_return(uid, POOLS, 1);
	KUNIT_EXPECT_FALSE(test, hash_empty(quota_table));
	markpool_quota_return(uid, POOLS, 1);
	KUNIT_EXPECT_TRUE(test, hash_empty(quota_table));
}

static struct kunit_case quota_cases[] = {
	KUNIT_CASE(each_user_has_the_whole_limit),
	KUNIT_CASE(refusal_leaves_nothing_and_does_not_wrap),
	{}
};

static struct kunit_suite quota_suite = {
	.name = "markpool_quota",
	.test_cases = quota_cases,
};

kunit_test_suite(quota_suite);

MODULE_DESCRIPTION("KUnit tests for markpool's quotas");
MODULE_LICENSE("GPL");
