// SPDX-License-Identifier: GPL-2.0-only
/*
 * The timer that frees pages runs only while asked, and leaves no signal that
 * markctl would pass on to its command.
 * Runs on: host
 */
#include <kselftest_harness.h>
#include <sys/resource.h>

#include "page_batch.h"

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

/* Each page that the timer frees has been faulted in. This hangs if it is off. */
static void await_frees(void)
{
	for (const long end = faults() + 20; faults() < end;)
		;
}

TEST(the_timer_runs_until_the_outer_pair_ends)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	for (int round = 0; round < 3; round++) {
		page_batch_limit();
		page_batch_limit();
		page_batch_unlimit();
		await_frees();
		page_batch_unlimit();

		usleep(2000);
		sigpending(&signals);
		EXPECT_TRUE(sigisemptyset(&signals));
		sigprocmask(SIG_BLOCK, NULL, &signals);
		EXPECT_TRUE(sigismember(&signals, SIGSTKFLT));
	}
}

TEST(an_exit_keeps_its_status)
{
	pid_t child = fork();
	int status;

	if (!child) {
		page_batch_defer_frees();
		page_batch_exit(125);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(W_EXITCODE(125, 0), status);
}

TEST_HARNESS_MAIN
