// SPDX-License-Identifier: GPL-2.0-only
/* The arithmetic of charges, on users that are the test's own. */
#include <kunit/test.h>

#include "../charge.c"

#define LIMIT 100

static struct user_struct *make_user(struct kunit *test)
{
	struct user_struct *user =
		kunit_kzalloc(test, sizeof(*user), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, user);
	return user;
}

/* Each case runs in a kernel thread of its own, which has its own limits. */
static int charge_test_init(struct kunit *test)
{
	current->signal->rlim[RLIMIT_MEMLOCK].rlim_cur = LIMIT * PAGE_SIZE;
	test->priv = make_user(test);
	return 0;
}

static long used(const struct markpool_charge *charge)
{
	return atomic_long_read(&charge->user->locked_vm);
}

static void limit_is_shared_and_exact(struct kunit *test)
{
	struct markpool_charge a = { .user = test->priv }, b = a;
	u64 needed = 0;

	KUNIT_ASSERT_EQ(test, markpool_charge_raise(&a, 60, NULL, &needed), 0);
	KUNIT_EXPECT_EQ(test, markpool_charge_raise(&b, 41, NULL, &needed),
			-EDQUOT);
	KUNIT_EXPECT_EQ(test, needed, 101 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, markpool_charge_needed(&b, 41, NULL), needed);
	KUNIT_EXPECT_EQ(test, used(&a), 60);
	KUNIT_EXPECT_EQ(test, markpool_charge_raise(&b, 40, NULL, &needed), 0);
	KUNIT_EXPECT_EQ(test, used(&a), LIMIT);
}

static void raise_and_lower_go_one_way_each(struct kunit *test)
{
	struct markpool_charge charge = { .user = test->priv };
	u64 needed;

	KUNIT_ASSERT_EQ(test, markpool_charge_raise(&charge, 60, NULL, &needed),
			0);
	KUNIT_ASSERT_EQ(test, markpool_charge_raise(&charge, 90, NULL, &needed),
			0);
	KUNIT_ASSERT_EQ(test, markpool_charge_raise(&charge, 10, NULL, &needed),
			0);
	markpool_charge_lower(&charge, 95);
	KUNIT_EXPECT_EQ(test, used(&charge), 90);
	markpool_charge_lower(&charge, 5);
	KUNIT_EXPECT_EQ(test, used(&charge), 5);
	KUNIT_EXPECT_EQ(test, charge.nr_pages, 5);
}

static void replaced_charge_is_credited_to_its_own_user(struct kunit *test)
{
	struct markpool_charge old = { .user = test->priv }, new = old;
	struct markpool_charge other = { .user = make_user(test) };
	u64 needed;

	KUNIT_ASSERT_EQ(test, markpool_charge_raise(&old, 80, NULL, &needed),
			0);
	KUNIT_EXPECT_EQ(test, markpool_charge_raise(&other, 101, &old, &needed),
			-EDQUOT);
	KUNIT_EXPECT_EQ(test, markpool_charge_raise(&new, 101, &old, &needed),
			-EDQUOT);
	KUNIT_EXPECT_EQ(test, needed, 101 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, markpool_charge_raise(&new, 100, &old, &needed),
			0);
}

static void privilege_is_bound_by_the_machine_alone(struct kunit *test)
{
	struct markpool_charge charge;
	u64 needed;

	markpool_charge_init(&charge);
	KUNIT_EXPECT_NULL(test, charge.user);
	KUNIT_EXPECT_EQ(
		test, markpool_charge_raise(&charge, 2 * LIMIT, NULL, &needed),
		0);
	KUNIT_EXPECT_EQ(
		test, markpool_charge_raise(&charge, ULONG_MAX, NULL, &needed),
		-ENOMEM);
	markpool_charge_destroy(&charge);
	KUNIT_EXPECT_EQ(test, charge.nr_pages, 0);
}

static struct kunit_case charge_cases[] = {
	KUNIT_CASE(limit_is_shared_and_exact),
	KUNIT_CASE(raise_and_lower_go_one_way_each),
	KUNIT_CASE(replaced_charge_is_credited_to_its_own_user),
	KUNIT_CASE(privilege_is_bound_by_the_machine_alone),
	{}
};

static struct kunit_suite charge_suite = {
	.name = "markpool_charge",
	.init = charge_test_init,
	.test_cases = charge_cases,
};

kunit_test_suite(charge_suite);

MODULE_DESCRIPTION("KUnit tests for markpool's charges");
MODULE_LICENSE("GPL");
