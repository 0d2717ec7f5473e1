// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stopping at a late fault.
 * Runs on: 6.1 6.12 debug
 */
#include <pthread.h>
#include <signal.h>

#include "events.h"
#include "kselftest_harness.h"
#include "unwind/unwind.h"

#define LATE MARKPOOL_PHASE_LATE

static char *volatile page;
static volatile int traps, seen;

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	if (info->si_addr == page) {
		traps++;
		seen = *page;
	}
}

static void *touch_new_page(void *argument)
{
	page = map_private(PAGES(1));
	*(volatile char *)page = 1;
	return argument;
}

static void touch_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, touch_new_page, NULL);
	pthread_join(thread, NULL);
}

/* Sealed, so that the handler takes no fault of its own. */
static int prepare(void)
{
	struct sigaction action = { .sa_sigaction = on_trap,
				    .sa_flags = SA_SIGINFO };

	sigaction(SIGTRAP, &action, NULL);
	return mark_objects_refresh() ?: process_seal();
}

TEST(trap_comes_before_the_instruction_completes)
{
	ASSERT_EQ(0, prepare());
	ASSERT_EQ(0, set_phase(0, LATE, MARKPOOL_WATCH_TRAP));
	seen = -1;
	touch_new_page(NULL);
	EXPECT_EQ(1, traps);
	EXPECT_EQ(0, seen);
	touch_in_thread();
	EXPECT_EQ(2, traps);

	ASSERT_EQ(0, set_phase(0, LATE, 0));
	touch_new_page(NULL);
	EXPECT_EQ(2, traps);
}

TEST(trap_on_one_thread_spares_the_others_and_ends_at_shutdown)
{
	ASSERT_EQ(0, prepare());
	ASSERT_EQ(0, set_phase(gettid(), LATE, MARKPOOL_WATCH_TRAP));
	touch_new_page(NULL);
	EXPECT_EQ(1, traps);
	touch_in_thread();
	EXPECT_EQ(1, traps);

	ASSERT_EQ(0, set_phase(0, MARKPOOL_PHASE_SHUTDOWN, 0));
	touch_new_page(NULL);
	EXPECT_EQ(1, traps);
}

TEST_SIGNAL(thread_that_blocks_the_signal_is_killed, SIGKILL)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	ASSERT_EQ(0, set_phase(0, LATE, MARKPOOL_WATCH_TRAP));
	touch_new_page(NULL);
	/* On PREEMPT_RT a kernel thread sends it. */
	sleep(60);
}

TEST_HARNESS_MAIN
