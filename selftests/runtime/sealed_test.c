// SPDX-License-Identifier: GPL-2.0-only
/* After the seal, even a first use neither faults nor allocates. Runs on: 6.12 */
#include <grp.h>
#include <sys/resource.h>

#include "hot_path.h"
#include "kselftest_harness.h"

static bool sealed;

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* The faults in using @bytes of each stack, or -1 if that went wrong. */
static long faults_in_hot_path(size_t bytes)
{
	long before = faults();

	return run_hot_path(bytes) ? faults() - before : -1;
}

static void use_after_the_seal(void *result)
{
	WAIT_UNTIL(__atomic_load_n(&sealed, __ATOMIC_ACQUIRE));
	*(long *)result = faults_in_hot_path(400 << 10);
}

TEST(an_ordinary_users_tasks_and_main_thread_take_no_fault)
{
	struct mark_task_attr attr = { .stack_size = 512 << 10,
				       .secondary_stack_size = 512 << 10 };
	struct rlimit usual = { 8 << 20, 8 << 20 };
	struct mark_task *tasks[2];
	struct mark_seal_stats stats;
	long results[2] = { -1, -1 };
	gid_t device_group = 100;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &usual));
	ASSERT_EQ(0, setgroups(1, &device_group));
	ASSERT_EQ(0, setuid(65534));
	mark_protected_init(&hot_object, 0);
	for (int i = 0; i < 2; i++)
		tasks[i] = mark_task_create(&attr, use_after_the_seal,
					    &results[i]);
	ASSERT_EQ(0, mark_seal(0))
	TH_LOG("%s", mark_last_error());
	__atomic_store_n(&sealed, true, __ATOMIC_RELEASE);
	EXPECT_EQ(0, faults_in_hot_path(60 << 10));
	for (int i = 0; i < 2; i++) {
		mark_task_join(tasks[i]);
		EXPECT_EQ(0, results[i]);
	}
	mark_seal_stats(&stats);
	EXPECT_EQ(0, stats.late_allocations);
	/* The control: the main thread's are resident only so far. */
	EXPECT_LT(0, faults_in_hot_path(400 << 10));
}

TEST(a_small_main_stack_is_sealed_whole)
{
	long before;

	setenv("MARK_STACK", "512K", 1);
	ASSERT_EQ(0, mark_watch_stack());
	ASSERT_EQ(0, mark_seal(0))
	TH_LOG("%s", mark_last_error());
	before = faults();
	recurse(1500);
	EXPECT_EQ(before, faults());
	EXPECT_EQ(&mark_storage_error, outcome(overflow, NULL).exception);
}

TEST_HARNESS_MAIN
