// SPDX-License-Identifier: GPL-2.0-only
/* Where, how and when a task starts, and periods. Runs on: host 6.12 */
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "support.h"

#define ATTR(...) (&(struct mark_task_attr){ __VA_ARGS__ })
#define MS 1000000

static struct {
	_Atomic int runs;
	bool sealed;
	int policy;
	cpu_set_t cpus;
} seen;

static void look(void *unused)
{
	struct mark_seal_stats stats;

	mark_seal_stats(&stats);
	seen.sealed = stats.sealed;
	seen.policy = sched_getscheduler(0);
	sched_getaffinity(0, sizeof(seen.cpus), &seen.cpus);
	seen.runs++;
}

static struct mark_task *start(const struct mark_task_attr *attr)
{
	return mark_task_create(attr, look, NULL);
}

TEST(task_runs_on_its_cpus)
{
	cpu_set_t cpus = {};

	EXPECT_EQ(NULL, start(ATTR(.cpus = &cpus)));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_NE(NULL, strstr(mark_last_error(), "none of the cpus"));
	CPU_SET(sched_getcpu(), &cpus);
	mark_task_join(start(ATTR(.cpus = &cpus)));
	EXPECT_TRUE(CPU_EQUAL(&cpus, &seen.cpus));
	EXPECT_EQ(1, seen.runs);
}

TEST(task_takes_an_ordinary_policy)
{
	mark_task_join(start(ATTR(.policy = SCHED_IDLE)));
	EXPECT_EQ(SCHED_IDLE, seen.policy);
	mark_task_join(start(ATTR(.policy = SCHED_BATCH)));
	EXPECT_EQ(SCHED_BATCH, seen.policy);
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	mark_task_join(start(NULL));
	EXPECT_EQ(SCHED_IDLE, seen.policy);
}

TEST(policy_and_priority_must_agree)
{
	EXPECT_EQ(NULL, start(ATTR(.policy = SCHED_RR)));
	EXPECT_STREQ("the policy of task \"task\" needs a priority",
		     mark_last_error());
	EXPECT_EQ(NULL, start(ATTR(.policy = SCHED_IDLE, .priority = 1)));
	EXPECT_STREQ("the policy of task \"task\" takes no priority",
		     mark_last_error());
	EXPECT_EQ(NULL, start(ATTR(.policy = SCHED_DEADLINE)));
	EXPECT_EQ(EINVAL, errno);
}

TEST(task_starts_at_the_seal_or_at_once_after_it)
{
	struct mark_task *task = start(ATTR(.after_seal = true));

	mark_delay(10 * MS);
	EXPECT_EQ(0, seen.runs);
	EXPECT_FALSE(mark_task_done(task));
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_FALSE(mark_task_cancel(task));
	mark_task_join(task);
	EXPECT_TRUE(seen.sealed);
	mark_task_join(start(ATTR(.after_seal = true)));
	EXPECT_EQ(2, seen.runs);
}

TEST(cancelled_task_never_runs_and_the_others_wait_on)
{
	struct mark_task *kept = start(ATTR(.after_seal = true));
	struct mark_task *dropped = start(ATTR(.after_seal = true));

	EXPECT_TRUE(mark_task_cancel(dropped));
	EXPECT_FALSE(mark_task_join_guarded(dropped, NULL));
	EXPECT_EQ(0, seen.runs);
	ASSERT_EQ(0, mark_seal(0));
	mark_task_join(kept);
	EXPECT_EQ(1, seen.runs);
}

TEST(task_never_runs_if_shutdown_comes_before_the_seal)
{
	struct mark_task *task = start(ATTR(.after_seal = true));

	mark_shutdown_begin();
	mark_task_join(task);
	EXPECT_EQ(0, seen.runs);
}

TEST(join_after_a_failed_seal_raises_and_a_later_seal_starts_the_rest)
{
	struct mark_task *kept = start(ATTR(.after_seal = true));
	struct mark_task *lost = start(ATTR(.name = "x", .after_seal = true));
	struct mark_occurrence occurrence;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max });
	ASSERT_NE(0, mark_seal(0));
	setrlimit(RLIMIT_NOFILE, &files);
	ASSERT_TRUE(mark_task_join_guarded(lost, &occurrence));
	EXPECT_STREQ("task \"x\" never ran: the seal failed",
		     occurrence.message);
	ASSERT_EQ(0, mark_seal(0));
	mark_task_join(kept);
	EXPECT_EQ(1, seen.runs);
}

TEST(period_keeps_its_timetable_and_counts_what_it_skips)
{
	struct mark_period period;
	uint64_t first, cycles = 0;

	EXPECT_EQ(-EINVAL, mark_period_init(&period, 0));
	EXPECT_EQ(-EINVAL, mark_period_init(&period, -1));
	ASSERT_EQ(0, mark_period_init(&period, 2 * MS));
	first = period.start_ns;
	for (unsigned int i = 0; i < 12; i++) {
		const uint64_t overrun = i % 4;
		uint64_t before, missed;

		mark_delay_until(period.start_ns + overrun * 2 * MS);
		before = mark_clock();
		missed = mark_period_wait(&period);
		cycles += 1 + missed;
		EXPECT_GE(missed, overrun);
		EXPECT_EQ(first + cycles * 2 * MS, period.start_ns);
		EXPECT_GT(period.start_ns, before);
		EXPECT_LE(period.start_ns, mark_clock());
	}
}

TEST_HARNESS_MAIN
