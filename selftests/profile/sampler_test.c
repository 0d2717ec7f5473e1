// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPU samples: whose they are, and that they leave the program alone.
 * Runs on: 6.1 6.12
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "events.h"
#include "kselftest_harness.h"

#define HZ 250

static volatile bool done;

NAMED(work, void)
{
	while (!done)
		spin_turns(1000);
}

static void *worker(void *name)
{
	prctl(PR_SET_NAME, name);
	work();
	return NULL;
}

TEST(threads_from_before_and_after_the_start_have_whole_stacks)
{
	pthread_t before, after;

	pthread_create(&before, NULL, worker, "before-the-star");
	ASSERT_EQ(0, start_sampling(HZ, 0));
	pthread_create(&after, NULL, worker, "after");
	SPIN_UNTIL(SAMPLES(.thread = "before-the-star", .in = "work") > 10 &&
		   SAMPLES(.thread = "after", .in = "work") > 10 &&
		   SAMPLES(.tid = getpid(), .in = "main") > 10);
	done = true;
	pthread_join(before, NULL);
	pthread_join(after, NULL);
	ASSERT_EQ(0, CALL(-1, PROFILE_STOP, profile_stop));
	EXPECT_EQ(0, SAMPLES(.in = "work", .with = MARKPOOL_KIND_CUT));
	EXPECT_EQ(SAMPLES(), sysfs_number(own_id(), "profile/samples"));
}

NAMED(in_handler, int number)
{
	(void)number;
	SPIN_UNTIL(SAMPLES(.in = "in_handler") > 10);
}

NAMED(raises, void)
{
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

TEST(stacks_go_through_signal_frames_and_system_calls)
{
	signal(SIGUSR1, in_handler);
	ASSERT_EQ(0, start_sampling(HZ, 0));
	raises();
	SPIN_UNTIL(SAMPLES(.in = "main", .with = MARKPOOL_KIND_KERNEL));
	EXPECT_GE(SAMPLES(.in = "raises"), SAMPLES(.in = "in_handler"));
	EXPECT_EQ(0, SAMPLES(.in = "in_handler", .with = MARKPOOL_KIND_CUT));
}

TEST(stop_keeps_the_samples_and_a_restart_adds_to_them)
{
	uint64_t samples, cpu_ns;

	ASSERT_EQ(0, start_sampling(HZ, 0));
	SPIN_UNTIL(SAMPLES() > 5);
	ASSERT_EQ(0, CALL(-1, PROFILE_STOP, profile_stop));
	samples = SAMPLES();
	cpu_ns = sysfs_number(own_id(), "profile/cpu_ns");
	EXPECT_GT(cpu_ns, samples * 1000 * MS / HZ / 4);
	spin_cpu_ms(50);
	EXPECT_EQ(samples, SAMPLES());
	EXPECT_EQ(cpu_ns, sysfs_number(own_id(), "profile/cpu_ns"));

	ASSERT_EQ(0, start_sampling(HZ, 0));
	SPIN_UNTIL(SAMPLES() > samples);
	EXPECT_GT(sysfs_number(own_id(), "profile/cpu_ns"), cpu_ns);
}

NAMED(recurse, int levels)
{
	if (levels)
		recurse(levels - 1);
	else
		spin_cpu_ms(20);
	NO_TAIL_CALL();
}

TEST(full_tree_counts_what_it_drops)
{
	ASSERT_EQ(0, start_sampling(HZ, MARKPOOL_MIN_NODES));
	while (!sysfs_number(own_id(), "profile/dropped"))
		recurse(MARKPOOL_MIN_NODES);
	ASSERT_EQ(0, CALL(-1, PROFILE_STOP, profile_stop));
	EXPECT_EQ(SAMPLES(), sysfs_number(own_id(), "profile/samples"));
}

TEST(deepest_stacks_at_the_highest_rate_are_cut_and_stall_nothing)
{
	ASSERT_EQ(0, start_sampling(MARKPOOL_MAX_HZ, 0));
	do {
		recurse(2 * MARKPOOL_MAX_DEPTH);
	} while (!SAMPLES(.in = "recurse", .with = MARKPOOL_KIND_CUT));
}

TEST(timers_and_sleeps_are_untouched)
{
	const struct itimerval hour = { .it_value.tv_sec = 3600 };
	struct itimerval left;
	pthread_t thread;

	ASSERT_EQ(0, setitimer(ITIMER_PROF, &hour, NULL));
	ASSERT_EQ(0, start_sampling(HZ, 0));
	pthread_create(&thread, NULL, worker, "busy");
	while (SAMPLES(.thread = "busy") < 20)
		ASSERT_EQ(0, poll(NULL, 0, 20));
	done = true;
	pthread_join(thread, NULL);
	getitimer(ITIMER_PROF, &left);
	EXPECT_GT(left.it_value.tv_sec, 3000);
}

static void *brief(void *argument)
{
	return argument;
}

static void *spawner(void *argument)
{
	while (!done) {
		pthread_t thread;

		if (!pthread_create(&thread, NULL, brief, NULL))
			pthread_join(thread, NULL);
	}
	return argument;
}

TEST(starts_and_stops_while_threads_come_and_go)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spawner, NULL);
	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0, start_sampling(HZ, 1 << 12));
		ASSERT_EQ(0, CALL(-1, PROFILE_STOP, profile_stop));
	}
	done = true;
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
