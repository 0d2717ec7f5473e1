// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an ordinary user with the device can and cannot hold.
 * Runs on: 6.1 6.12 debug
 */
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

#include "abi.h"
#include "kselftest_harness.h"

#define GROUP "/sys/fs/cgroup/markpool-limits"

/* The limit that a refusal names, or 0 if there was none. */
static uint64_t limit_needed(size_t bytes)
{
	struct markpool_create create = { .size = sizeof(create),
					  .bytes = bytes };

	if (abi_call(-1, MARKPOOL_IOC_CREATE, &create) != -EDQUOT)
		return 0;
	return create.out_memlock_needed;
}

TEST(refusal_names_the_limit_that_works)
{
	ASSERT_EQ(0, become_user(TEST_UID, MIB(8)));
	EXPECT_EQ(MIB(64), limit_needed(MIB(64)));
	EXPECT_EQ(0, sysfs_count());

	ASSERT_NE(NULL, pool_committed(MIB(1), 0));
	ASSERT_EQ(MIB(9), limit_needed(MIB(8)));
	ASSERT_EQ(0, set_memlock(MIB(9) - 1));
	EXPECT_EQ(MIB(9), limit_needed(MIB(8)));
	ASSERT_EQ(0, set_memlock(MIB(9)));
	EXPECT_NE(NULL, pool_committed(MIB(8), 0));
}

TEST(limit_covers_all_of_a_users_processes)
{
	pid_t children[4];

	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = fork();
		if (!children[i]) {
			if (!become_user(TEST_UID, MIB(4)) &&
			    pool_committed(MIB(1), 0))
				raise(SIGSTOP);
			_exit(1);
		}
		ASSERT_TRUE(wait_stopped(children[i]));
	}
	ASSERT_EQ(0, become_user(TEST_UID, MIB(4)));
	EXPECT_EQ(MIB(4) + PAGES(1), limit_needed(PAGES(1)));
	EXPECT_EQ(-EDQUOT, process_seal());

	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		EXPECT_EQ(128 + SIGKILL, kill_child(children[i]));
	EXPECT_EQ(0, limit_needed(MIB(4)));
}

TEST(charge_ends_with_a_trim_an_unmap_or_a_close)
{
	char *pool;
	int fd;

	ASSERT_EQ(0, become_user(TEST_UID, MIB(2)));
	fd = abi_open();
	ASSERT_EQ(0, CALL(fd, CREATE, create, .bytes = MIB(2)));
	EXPECT_EQ(MIB(5), limit_needed(MIB(3)));
	close(fd);
	EXPECT_EQ(MIB(3), limit_needed(MIB(3)));

	pool = pool_committed(MIB(2), 0);
	ASSERT_EQ(0, pool_seal(pool, MARKPOOL_SEAL_ALLOC, 0, MIB(1)));
	EXPECT_EQ(MIB(4), limit_needed(MIB(3)));
	ASSERT_EQ(0, munmap(pool, MIB(2)));
	EXPECT_EQ(MIB(3), limit_needed(MIB(3)));
}

TEST(capability_in_a_user_namespace_lifts_no_limit)
{
	ASSERT_EQ(0, become_user(TEST_UID, MIB(1)));
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	EXPECT_EQ(MIB(2), limit_needed(MIB(2)));
}

TEST(privileged_pool_is_neither_limited_nor_charged)
{
	ASSERT_EQ(0, set_memlock(0));
	ASSERT_EQ(0, setresuid(TEST_UID, 0, 0));
	EXPECT_NE(NULL, pool_committed(MIB(1), 0));
	ASSERT_EQ(0, become_charged());
	EXPECT_EQ(0, charged_bytes());
}

TEST(process_seal_is_charged_once_and_names_its_limit)
{
	struct markpool_seal_process request = seal_request();
	uint64_t needed;

	ASSERT_EQ(0, become_user(TEST_UID, MIB(1)));
	ASSERT_NE(NULL, pool_committed(MIB(1), 0));
	ASSERT_EQ(-EDQUOT, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	needed = request.out_memlock_needed;
	EXPECT_EQ(MIB(1) + request.out_pinned_bytes, needed);
	EXPECT_EQ(MIB(1), info_of(NULL).out_pinned_bytes);
	EXPECT_EQ(0, info_of(NULL).out_state);

	ASSERT_EQ(0, set_memlock(needed - 1));
	EXPECT_EQ(-EDQUOT, process_seal());
	ASSERT_EQ(0, set_memlock(needed));
	EXPECT_EQ(0, process_seal());
	EXPECT_EQ(0, process_seal());
	EXPECT_EQ(needed + PAGES(1), limit_needed(PAGES(1)));

	/* A seal that is refused leaves the one before it. */
	map_private(PAGES(1));
	EXPECT_EQ(-EDQUOT, process_seal());
	EXPECT_EQ(needed, info_of(NULL).out_pinned_bytes);
}

/* Children are not charged, and such pages could never be swapped out. */
TEST(reading_a_pool_costs_no_page_for_each_page)
{
	char *pool = pool_mapped(PAGES(256), 0);

	ASSERT_NE(NULL, pool);
	EXPECT_EQ(0, pool[0] | pool[PAGES(255)]);
	EXPECT_NE(0, frame_of(pool));
	EXPECT_EQ(frame_of(pool), frame_of(pool + PAGES(255)));
	pool[0] = 1;
	EXPECT_EQ(0, pool[PAGES(255)] | pool[PAGES(1)]);
}

TEST(pool_is_charged_to_the_cgroup)
{
	ASSERT_EQ(0, mkdir(GROUP, 0755));
	EXPECT_EQ(0, write_file(GROUP "/cgroup.procs", "0"));
	EXPECT_NE(NULL, pool_committed(MIB(4), 0));
	EXPECT_LE(MIB(4), read_field(GROUP "/memory.current", ""));
	EXPECT_EQ(0, write_file(GROUP "/../cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir(GROUP));
}

TEST_HARNESS_MAIN
