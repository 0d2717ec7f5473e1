// SPDX-License-Identifier: GPL-2.0-only
/*
 * How long a real-time loop is held up while its process is monitored and pinned from
 * outside. The kernel here preempts itself only where it offers to.
 * Runs on: icount
 */
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include <mark/remote.h>

#include "kselftest_harness.h"
#include "profile/monitored.h"

#define LIMIT_NS 100000
/* Short, so that no delay near the limit can fall between two cycles. */
#define PERIOD_NS 50000
#define HEAP MIB(48)

static struct {
	_Atomic uint64_t cycles;
	_Atomic uint64_t worst_ns;
} * loop;

static void *idle(void *unused)
{
	pause();
	return NULL;
}

/* It has the makings of every long step: threads, mappings and fresh memory. */
static int run_loop(void)
{
	const struct sched_param priority = { 80 };
	char *heap = map_private(HEAP), *patchwork = map_private(PAGES(2000));
	pthread_t thread;

	memset(heap, 1, HEAP / 2);
	for (int i = 0; i < 1000; i++)
		mprotect(patchwork + PAGES(2 * i), PAGES(1), PROT_READ);
	for (int i = 0; i < 8; i++)
		pthread_create(&thread, NULL, idle, NULL);
	take_slot(FIRST);
	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		return 1;
	for (uint64_t due = clock_ns(CLOCK_MONOTONIC) + MS;; due += PERIOD_NS) {
		struct timespec time = { due / (1000 * MS), due % (1000 * MS) };
		uint64_t late;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
		late = clock_ns(CLOCK_MONOTONIC) - due;
		if (late > loop->worst_ns)
			loop->worst_ns = late;
		loop->cycles++;
	}
}

/* The longest delay since the last call, and in some more cycles. */
static uint64_t worst_ns(const char *step)
{
	uint64_t worst;

	for (uint64_t goal = loop->cycles + 4000; loop->cycles < goal;)
		usleep(1000);
	worst = __atomic_exchange_n(&loop->worst_ns, 0, __ATOMIC_SEQ_CST);
	printf("# %s: %ju ns\n", step, (uintmax_t)worst);
	return worst;
}

TEST(loop_is_not_held_up)
{
	struct mark_seal_stats held;
	struct markpool_monitor request;
	uint64_t needed;
	int other;

	loop = map_shared(sizeof(*loop));
	start_child(run_loop);
	ASSERT_EQ(0, monitor_child(0));
	kill(subject, SIGCONT);
	worst_ns("starting");
	EXPECT_GT(LIMIT_NS, worst_ns("monitored"));

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, mark_remote_pin(subject, target, NULL, &held,
					     &needed));
		EXPECT_GT(LIMIT_NS, worst_ns(i ? "pinned again" : "pinned"));
	}
	request = monitor_request();
	other = attach_to(getpid());
	ASSERT_EQ(0, abi_call(other, MARKPOOL_IOC_MONITOR, &request));
	close(other);
	EXPECT_GT(LIMIT_NS, worst_ns("another monitor"));
	end_monitor();
	EXPECT_GT(LIMIT_NS, worst_ns("let go"));
	EXPECT_EQ(128 + SIGKILL, kill_child(subject));
}

TEST_HARNESS_MAIN
