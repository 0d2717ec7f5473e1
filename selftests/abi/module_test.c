// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading and unloading, with clients in every state.
 * Runs on: 6.1 6.12 debug
 */
#include <sched.h>
#include <signal.h>

#include "abi.h"
#include "kselftest_harness.h"
#include "seeded.h"

static bool hold_descriptor(void)
{
	return abi_open() >= 0;
}

static bool hold_mapping(void)
{
	return pool_committed(PAGES(4), 0) && !munmap(anchor_page(), PAGES(1));
}

static bool hold_seal(void)
{
	return !process_seal();
}

static bool hold_profile(void)
{
	return !CALL(-1, PROFILE_START, profile_start, .hz = 10,
		     .nodes = MARKPOOL_MIN_NODES);
}

static bool hold_nothing(void)
{
	return true;
}

/* Returns once the child holds it. */
static pid_t start_client(bool (*hold)(void))
{
	pid_t child = fork();

	if (!child) {
		if (hold())
			raise(SIGSTOP);
		_exit(1);
	}
	return wait_stopped(child) ? child : -1;
}

FIXTURE(client){};

FIXTURE_VARIANT(client)
{
	bool (*hold)(void);
};

FIXTURE_VARIANT_ADD(client, descriptor){ hold_descriptor };
FIXTURE_VARIANT_ADD(client, mapping){ hold_mapping };
FIXTURE_VARIANT_ADD(client, profile){ hold_profile };
FIXTURE_VARIANT_ADD(client, seal){ hold_seal };

FIXTURE_SETUP(client)
{
}

FIXTURE_TEARDOWN(client)
{
	module_load();
}

TEST_F(client, holds_the_module_until_killed)
{
	pid_t client = start_client(variant->hold);

	ASSERT_LT(0, client);
	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	EXPECT_EQ(128 + SIGKILL, kill_child(client));
	EXPECT_EQ(0, module_unload());
	EXPECT_EQ(-ENOENT, result(access(MARKPOOL_SYSFS, F_OK)));
	EXPECT_EQ(-ENOENT, abi_open());
}

TEST(childs_copy_of_a_pool_holds_the_module)
{
	char *pool = pool_committed(PAGES(4), 0);
	pid_t client = start_client(hold_nothing);

	ASSERT_LT(0, client);
	ASSERT_EQ(0, munmap(pool, PAGES(4)));
	ASSERT_EQ(0, munmap(anchor_page(), PAGES(1)));
	EXPECT_EQ(0, sysfs_count());
	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	kill_child(client);
	EXPECT_EQ(0, module_unload());
	EXPECT_EQ(0, module_load());
}

TEST(cycles_leak_no_pins)
{
	long pins = pinned_pages();

	for (int i = seeded_rounds(3, 12); i; i--) {
		pid_t client = start_client(i % 2 ? hold_mapping : hold_seal);

		ASSERT_LT(pins, pinned_pages());
		ASSERT_EQ(128 + SIGKILL, kill_child(client));
		ASSERT_EQ(0, module_unload());
		ASSERT_EQ(0, module_load());
		ASSERT_EQ(pins, pinned_pages());
	}
}

/* Comes and goes until it is killed, counting the pools that it got. */
static void run_restless_client(long *count)
{
	for (;;) {
		char *pool = pool_committed(PAGES(1), 0);

		if (pool && !munmap(pool, PAGES(1)) &&
		    !munmap(anchor_page(), PAGES(1)))
			__atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
		usleep(100);
	}
}

TEST(unloading_races_with_clients)
{
	long *count = map_shared(sizeof(*count));
	pid_t client = fork();

	if (!client)
		run_restless_client(count);
	for (int i = seeded_rounds(3, 12); i; i--) {
		long seen = __atomic_load_n(count, __ATOMIC_RELAXED);

		while (__atomic_load_n(count, __ATOMIC_RELAXED) == seen)
			sched_yield();
		while (module_unload() == -EWOULDBLOCK)
			sched_yield();
		EXPECT_EQ(0, module_load());
	}
	EXPECT_EQ(128 + SIGKILL, kill_child(client));
}

TEST_HARNESS_MAIN
