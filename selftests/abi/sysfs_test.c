// SPDX-License-Identifier: GPL-2.0-only
/*
 * /sys/kernel/markpool: its values, who may read them, and which process is meant.
 * Runs on: 6.1 6.12 debug
 */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <linux/sched.h>

#include "abi.h"
#include "kselftest_harness.h"

#define SIZE PAGES(4)

static long sysfs_number(uint64_t id, const char *file)
{
	char *end;
	long number = strtol(sysfs_text(id, "%s", file), &end, 10);

	return *end ? -1 : number;
}

/* In a child: makes a pool, leaves the directory's name in @id, and stops. */
static void make_pool_and_stop(uint64_t *id)
{
	*id = info_of(pool_committed(SIZE, 0)).out_process_id;
	raise(SIGSTOP);
}

TEST(files_follow_the_process_and_its_pools)
{
	char *first = pool_committed(SIZE, 0), *pool = pool_mapped(SIZE, 0);
	uint64_t id = info_of(NULL).out_process_id;

	ASSERT_EQ(2, info_of(pool).out_pool_id);
	ASSERT_EQ(0, prctl(PR_SET_NAME, "renamed"));
	EXPECT_STREQ("renamed", sysfs_text(id, "comm"));
	EXPECT_EQ(getpid(), sysfs_number(id, "pid"));
	EXPECT_STREQ("1", sysfs_text(id, "alive"));
	EXPECT_STREQ("0", sysfs_text(id, "sealed"));
	EXPECT_STREQ("test", sysfs_text(id, "pools/2/name"));
	EXPECT_EQ(SIZE, sysfs_number(id, "pools/2/size"));
	EXPECT_EQ(0, sysfs_number(id, "pools/2/pinned_bytes"));
	EXPECT_STREQ("none", sysfs_text(id, "pools/2/seals"));

	ASSERT_EQ(0, pool_commit(pool));
	EXPECT_EQ(2 * SIZE, sysfs_number(id, "pinned_bytes"));
	ASSERT_EQ(0, pool_seal(pool, MARKPOOL_SEAL_ALLOC, 0, PAGES(1)));
	EXPECT_STREQ("alloc", sysfs_text(id, "pools/2/seals"));
	EXPECT_EQ(PAGES(3), sysfs_number(id, "pools/2/pinned_bytes"));
	ASSERT_EQ(0, mprotect(pool, SIZE, PROT_READ));
	ASSERT_EQ(0, pool_seal(pool, MARKPOOL_SEAL_WRITE, 0, 0));
	EXPECT_STREQ("alloc write", sysfs_text(id, "pools/2/seals"));

	ASSERT_EQ(0, munmap(first, SIZE));
	EXPECT_STREQ("ENOENT", sysfs_text(id, "pools/1/name"));
	EXPECT_EQ(PAGES(3), sysfs_number(id, "pinned_bytes"));
	ASSERT_EQ(0, process_seal());
	EXPECT_STREQ("1", sysfs_text(id, "sealed"));
}

TEST(directory_goes_at_exec)
{
	uint64_t *id = map_shared(sizeof(*id));
	pid_t child = fork();

	if (!child) {
		*id = info_of(pool_committed(SIZE, 0)).out_process_id;
		execlp("sh", "sh", "-c", "kill -STOP $$", NULL);
		_exit(1);
	}
	ASSERT_TRUE(wait_stopped(child));
	EXPECT_NE(0, *id);
	EXPECT_EQ(0, sysfs_count());
	EXPECT_EQ(0, resume(child));
}

TEST(files_are_for_the_processs_own_user)
{
	uint64_t *id = map_shared(sizeof(*id));
	pid_t child = fork();

	if (!child) {
		if (!become_user(TEST_UID, SIZE))
			make_pool_and_stop(id);
		_exit(1);
	}
	ASSERT_TRUE(wait_stopped(child));
	ASSERT_EQ(0, seteuid(TEST_UID));
	EXPECT_EQ(child, sysfs_number(*id, "pid"));
	EXPECT_STREQ("test", sysfs_text(*id, "pools/1/name"));
	ASSERT_EQ(0, seteuid(0) || seteuid(TEST_UID + 1));
	EXPECT_STREQ("EACCES", sysfs_text(*id, "pid"));
	EXPECT_STREQ("EACCES", sysfs_text(*id, "pools/1/name"));
	ASSERT_EQ(0, seteuid(0));
	kill_child(child);
}

TEST(files_of_an_undumpable_process_are_roots)
{
	uint64_t id;

	ASSERT_EQ(0, become_user(TEST_UID, SIZE));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	id = info_of(pool_committed(SIZE, 0)).out_process_id;
	EXPECT_STREQ("EACCES", sysfs_text(id, "pid"));
	EXPECT_STREQ("EACCES", sysfs_text(id, "pools/1/name"));
}

TEST(profile_needs_the_capabilities_of_its_process)
{
	uint64_t *id = map_shared(sizeof(*id));
	pid_t child = fork();

	if (!child) {
		if (!prctl(PR_SET_KEEPCAPS, 1) &&
		    !become_user(TEST_UID, SIZE) && !object_add(0))
			make_pool_and_stop(id);
		_exit(1);
	}
	ASSERT_TRUE(wait_stopped(child));
	EXPECT_STREQ("0", sysfs_text(*id, "profile/samples"));
	ASSERT_EQ(0, become_user(TEST_UID, 0));
	EXPECT_EQ(child, sysfs_number(*id, "pid"));
	EXPECT_STREQ("EACCES", sysfs_text(*id, "profile/samples"));
	kill_child(child);
}

static pid_t fork_as(pid_t pid)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	return syscall(SYS_clone3, &args, sizeof(args));
}

/* Holding the descriptor of a pool that was never mapped keeps the directory. */
TEST(reused_pid_gets_a_directory_of_its_own)
{
	uint64_t *ids = map_shared(2 * sizeof(*ids));
	int fd = abi_open();
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, "first");
		CALL(fd, CREATE, create, .bytes = SIZE);
		ids[0] = info_of(NULL).out_process_id;
		_exit(0);
	}
	ASSERT_EQ(0, wait_for(child));
	if (!fork_as(child)) {
		prctl(PR_SET_NAME, "second");
		ids[1] = info_of(pool_committed(SIZE, 0)).out_process_id;
		kill(child, SIGSTOP);
		_exit(0);
	}
	ASSERT_TRUE(wait_stopped(child));

	EXPECT_LT(ids[0], ids[1]);
	EXPECT_EQ(child, sysfs_number(ids[0], "pid"));
	EXPECT_STREQ("0", sysfs_text(ids[0], "alive"));
	EXPECT_STREQ("first", sysfs_text(ids[0], "comm"));
	EXPECT_EQ(child, sysfs_number(ids[1], "pid"));
	EXPECT_STREQ("1", sysfs_text(ids[1], "alive"));
	EXPECT_STREQ("second", sysfs_text(ids[1], "comm"));
	EXPECT_EQ(0, resume(child));
	close(fd);
	EXPECT_EQ(0, sysfs_count());
}

TEST(pid_is_given_in_the_readers_namespace)
{
	uint64_t outer = info_of(pool_committed(SIZE, 0)).out_process_id;
	uint64_t *inner = map_shared(sizeof(*inner));
	int ready[2];
	pid_t child;
	char byte;

	ASSERT_EQ(0, pipe(ready));
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	child = fork();
	if (!child) {
		*inner = info_of(pool_committed(SIZE, 0)).out_process_id;
		byte = sysfs_number(*inner, "pid") == 1 &&
		       sysfs_number(outer, "pid") == 0;
		if (write(ready[1], &byte, 1) == 1)
			pause();
		_exit(1);
	}
	ASSERT_EQ(1, read(ready[0], &byte, 1));
	EXPECT_TRUE(byte);
	EXPECT_EQ(child, sysfs_number(*inner, "pid"));
	kill_child(child);
}

TEST_HARNESS_MAIN
