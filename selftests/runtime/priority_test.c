// SPDX-License-Identifier: GPL-2.0-only
/* Priorities and ceilings, which need root. Runs on: 6.12 */
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "support.h"

static struct mark_protected low, high;

/* From the kernel, and not from libc's memory of it. */
static int priority(void)
{
	struct sched_param param;

	sched_getparam(0, &param);
	return param.sched_priority;
}

static void note_priority(void *unused)
{
	char text[8];

	snprintf(text, sizeof(text), "%d ", priority());
	note(text);
}

static void nest(void *result)
{
	note_priority(NULL);
	{
		MARK_PROTECTED(&low);

		note_priority(NULL);
		{
			MARK_PROTECTED(&high);

			note_priority(NULL);
		}
		note_priority(NULL);
	}
	note_priority(NULL);
	strcpy(result, trace);
}

static void enter_low(void *unused)
{
	MARK_PROTECTED(&low);
}

static void enter_high_then_low(void *unused)
{
	MARK_PROTECTED(&high);

	enter_low(NULL);
}

static void init_objects(void)
{
	if (mark_protected_init(&low, 20) || mark_protected_init(&high, 30))
		mark_raise(mark_program_error, "%s", mark_last_error());
}

TEST(actions_run_at_the_ceiling)
{
	char result[sizeof(trace)];

	init_objects();
	run_task((struct mark_task_attr){ .priority = 10 }, nest, result);
	EXPECT_STREQ("10 20 30 20 10 ", result);
	run_task((struct mark_task_attr){ .priority = 20 }, nest, result);
	EXPECT_STREQ("20 20 30 20 20 ", result);
}

TEST(ordinary_thread_gets_its_policy_and_niceness_back)
{
	char result[sizeof(trace)];

	init_objects();
	setpriority(PRIO_PROCESS, 0, 5);
	nest(result);
	EXPECT_STREQ("0 20 30 20 0 ", result);
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(0));
	EXPECT_EQ(5, getpriority(PRIO_PROCESS, 0));
}

TEST(policy_that_was_set_behind_libcs_back_is_kept)
{
	struct sched_param param = { .sched_priority = 7 };

	init_objects();
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_RR | SCHED_RESET_ON_FORK,
					&param));
	enter_low(NULL);
	EXPECT_EQ(7, priority());
	EXPECT_EQ(SCHED_RR | SCHED_RESET_ON_FORK, sched_getscheduler(0));
}

TEST(caller_above_the_ceiling_raises_and_comes_down_again)
{
	struct mark_occurrence e;

	init_objects();
	e = outcome(enter_high_then_low, NULL);
	EXPECT_EQ(&mark_program_error, e.exception);
	EXPECT_STREQ("this thread's priority is above the ceiling, 20",
		     e.message);
	EXPECT_EQ(0, priority());
}

static void read_policy(void *result)
{
	*(int *)result = 100 * sched_getscheduler(0) + priority();
}

static int policy_of(int policy, int level)
{
	int result = -1;

	run_task((struct mark_task_attr){ .policy = policy, .priority = level },
		 read_policy, &result);
	return result;
}

TEST(helper_of_a_real_time_thread_is_ordinary_unless_it_asks)
{
	struct sched_param param = { .sched_priority = 7 };

	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &param));
	EXPECT_EQ(100 * SCHED_OTHER, policy_of(SCHED_OTHER, 0));
	EXPECT_EQ(100 * SCHED_IDLE, policy_of(SCHED_IDLE, 0));
	EXPECT_EQ(100 * SCHED_FIFO + 7, policy_of(MARK_POLICY_INHERIT, 0));
	EXPECT_EQ(100 * SCHED_FIFO + 9, policy_of(0, 9));
	EXPECT_EQ(100 * SCHED_RR + 9, policy_of(SCHED_RR, 9));
}

static void try_low(void *result)
{
	MARK_TRY_PROTECTED(&low, entered);

	*(int *)result = 100 * entered + priority();
}

TEST(try_stays_at_the_ceiling_only_if_it_enters)
{
	int result;

	init_objects();
	try_low(&result);
	EXPECT_EQ(120, result);
	MARK_PROTECTED(&low);

	run_task((struct mark_task_attr){ .priority = 5 }, try_low, &result);
	EXPECT_EQ(5, result);
}

static bool middle_ran;

static void run_when_woken(void *fd)
{
	eventfd_t count;

	eventfd_read(*(int *)fd, &count);
	__atomic_store_n(&middle_ran, true, __ATOMIC_RELAXED);
}

TEST(task_below_the_ceiling_cannot_preempt_an_action)
{
	struct mark_task_attr attr = { .priority = 15 };
	int fd = eventfd(0, 0);
	struct mark_task *middle;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	init_objects();
	middle = mark_task_create(&attr, run_when_woken, &fd);
	{
		MARK_PROTECTED(&low);

		eventfd_write(fd, 1);
		sched_yield();
		EXPECT_FALSE(__atomic_load_n(&middle_ran, __ATOMIC_RELAXED));
	}
	mark_task_join(middle);
	EXPECT_TRUE(middle_ran);
}

static void record_priority(void *result, uint64_t value)
{
	*(int *)result = priority();
}

TEST(procedure_runs_at_the_ceiling)
{
	int result = 0;

	init_objects();
	ASSERT_NE(NULL, mark_attach_fd(&high, eventfd(1, 0), record_priority,
				       &result));
	MARK_PROTECTED(&high);

	MARK_AWAIT(&high, result);
	EXPECT_EQ(30, result);
}

TEST(missing_privilege_is_named)
{
	struct mark_task_attr attr = { .priority = 10 };
	struct rlimit none = { 0, 0 };

	init_objects();
	ASSERT_EQ(0, setrlimit(RLIMIT_RTPRIO, &none));
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(NULL, mark_task_create(&attr, note, ""));
	EXPECT_EQ(EPERM, errno);
	EXPECT_NE(NULL, strstr(mark_last_error(), "RLIMIT_RTPRIO"));
	EXPECT_EQ(NULL,
		  mark_attach_signal(&low, SIGUSR1, record_priority, NULL));
	EXPECT_EQ(EPERM, errno);
	EXPECT_EQ(&mark_program_error, outcome(enter_low, NULL).exception);
	EXPECT_EQ(-EPERM, mark_protected_init(&low, 20));
	EXPECT_EQ(0, mark_protected_init(&low, 0));
	enter_low(NULL);
}

TEST_HARNESS_MAIN
