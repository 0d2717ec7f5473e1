// SPDX-License-Identifier: GPL-2.0-only
/* Protected objects and interrupts. Runs on: host asan tsan arm64 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "dying.h"
#include "kselftest_harness.h"
#include "support.h"

static struct mark_protected object;
static uint64_t total;
static pthread_t last_caller;

/* Each test is a process of its own, with a fresh copy. */
static __attribute__((constructor)) void init_object(void)
{
	mark_protected_init(&object, 0);
}

static void add(void *unused, uint64_t value)
{
	total += value;
	last_caller = pthread_self();
}

static uint64_t await_total(uint64_t least)
{
	MARK_PROTECTED(&object);

	MARK_AWAIT(&object, total >= least);
	return total;
}

static void *add_often(void *unused)
{
	for (int i = 0; i < 2000; i++) {
		MARK_PROTECTED(&object);
		uint64_t seen = total;

		if (i % 100 == 0)
			sched_yield();
		total = seen + 1;
	}
	return NULL;
}

static void run_threads(void *(*fn)(void *))
{
	pthread_t threads[4];

	for (uintptr_t i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, fn, (void *)i);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

TEST(actions_exclude_each_other)
{
	run_threads(add_often);
	EXPECT_EQ(8000, total);
}

static void try_to_add(void *raises)
{
	MARK_TRY_PROTECTED(&object, entered);

	if (entered)
		total++;
	if (raises)
		mark_raise(mark_constraint_error, "on the way out");
}

static void *try_both_ways(void *unused)
{
	try_to_add(NULL);
	outcome(try_to_add, "raise");
	return NULL;
}

TEST(try_enters_only_a_free_object_and_leaves_only_what_it_entered)
{
	try_both_ways(NULL);
	MARK_PROTECTED(&object);

	run_threads(try_both_ways);
	EXPECT_EQ(2, total);
	EXPECT_EQ(&mark_program_error, outcome(try_to_add, NULL).exception);
}

/* Stays inside throughout, so only the awaits let the others in. */
static void *take_turns(void *seat)
{
	MARK_PROTECTED(&object);

	for (int i = 0; i < 200; i++) {
		MARK_AWAIT(&object, total % 4 == (uintptr_t)seat);
		total++;
	}
	return NULL;
}

TEST(every_change_reaches_every_waiter)
{
	run_threads(take_turns);
	EXPECT_EQ(800, total);
	EXPECT_EQ(0, object.waiters);
}

TEST(await_ends_at_its_deadline)
{
	MARK_PROTECTED(&object);
	uint64_t deadline = mark_clock() + 5000000;

	EXPECT_FALSE(MARK_AWAIT_UNTIL(&object, total, deadline));
	EXPECT_LE(deadline, mark_clock());
	EXPECT_TRUE(MARK_AWAIT_UNTIL(&object, !total, 0));
	EXPECT_EQ(0, object.waiters);
}

static void raise_inside(void *unused)
{
	MARK_PROTECTED(&object);

	total = 1;
	mark_raise(mark_constraint_error, "inside");
}

static void enter_twice(void *unused)
{
	MARK_PROTECTED(&object);
	MARK_PROTECTED(&object);
}

static void await_outside(void *unused)
{
	MARK_AWAIT(&object, false);
}

TEST(raise_and_misuse_release_the_object)
{
	EXPECT_EQ(&mark_constraint_error,
		  outcome(raise_inside, NULL).exception);
	EXPECT_EQ(&mark_program_error, outcome(enter_twice, NULL).exception);
	EXPECT_EQ(&mark_program_error, outcome(await_outside, NULL).exception);
	run_threads(add_often);
	EXPECT_EQ(8001, total);
}

TEST(ceiling_must_be_a_priority)
{
	EXPECT_EQ(-EINVAL, mark_protected_init(&object, 100));
	EXPECT_EQ(-EINVAL, mark_protected_init(&object, -1));
}

TEST(signal_runs_the_procedure_outside_signal_context)
{
	struct mark_interrupt *interrupt;
	struct sigaction after;

	signal(SIGUSR1, SIG_IGN);
	interrupt = mark_attach_signal(&object, SIGUSR1, add, NULL);
	ASSERT_NE(NULL, interrupt);
	{
		MARK_PROTECTED(&object);

		for (int i = 0; i < 3; i++)
			raise(SIGUSR1);
		EXPECT_EQ(0, total);
		EXPECT_EQ(-EDEADLK, mark_detach(interrupt));
	}
	EXPECT_EQ(3, await_total(3));
	EXPECT_EQ(0, mark_detach(interrupt));
	EXPECT_NE(pthread_self(), last_caller);
	sigaction(SIGUSR1, NULL, &after);
	EXPECT_TRUE(after.sa_handler == SIG_IGN);
}

TEST(signal_that_the_program_blocks_is_still_handled)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (uint64_t round = 1; round <= 2; round++) {
		struct mark_interrupt *interrupt =
			mark_attach_signal(&object, SIGUSR2, add, NULL);

		ASSERT_NE(NULL, interrupt);
		kill(getpid(), SIGUSR2);
		EXPECT_EQ(round, await_total(round));
		EXPECT_EQ(0, mark_detach(interrupt));
	}
}

TEST(impossible_attachments_are_refused)
{
	const int signals[] = { 0, -1, SIGKILL, SIGSEGV, NSIG, 32 };
	struct mark_interrupt *first =
		mark_attach_signal(&object, SIGUSR1, add, NULL);

	for (int i = 0; i < 6; i++) {
		EXPECT_EQ(NULL,
			  mark_attach_signal(&object, signals[i], add, NULL));
		EXPECT_EQ(EINVAL, errno);
	}
	EXPECT_EQ(NULL, mark_attach_signal(&object, SIGUSR1, add, NULL));
	EXPECT_EQ(EBUSY, errno);
	EXPECT_EQ(NULL, mark_attach_fd(&object, -1, add, NULL));
	EXPECT_EQ(EBADF, errno);
	EXPECT_EQ(NULL, mark_attach_fd(&object, 0, NULL, NULL));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(0, mark_detach(first));
}

TEST(eventfd_passes_its_count)
{
	int fd = eventfd(5, 0);
	struct mark_interrupt *interrupt =
		mark_attach_fd(&object, fd, add, NULL);

	ASSERT_NE(NULL, interrupt);
	eventfd_write(fd, 1UL << 40);
	EXPECT_EQ((1UL << 40) + 5, await_total(6));
	EXPECT_EQ(0, mark_detach(interrupt));
	EXPECT_EQ(0, fcntl(fd, F_GETFL) & O_NONBLOCK);
}

TEST(timerfd_ticks_until_it_is_detached)
{
	struct itimerspec period = { { 0, 1000000 }, { 0, 1000000 } };
	int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	struct mark_interrupt *interrupt =
		mark_attach_fd(&object, fd, add, NULL);
	uint64_t seen, missed;

	ASSERT_NE(NULL, interrupt);
	timerfd_settime(fd, 0, &period, NULL);
	await_total(10);
	EXPECT_EQ(0, mark_detach(interrupt));
	seen = total;
	EXPECT_EQ(sizeof(missed), read(fd, &missed, sizeof(missed)));
	EXPECT_EQ(seen, total);
}

static nlink_t count_threads(void)
{
	struct stat status;

	stat("/proc/self/task", &status);
	return status.st_nlink;
}

TEST(end_of_file_stops_the_handling_and_is_reported)
{
	struct mark_interrupt *interrupt;
	nlink_t with_server;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	interrupt = mark_attach_fd(&object, ends[0], add, NULL);
	with_server = count_threads();
	close(ends[1]);
	WAIT_UNTIL(count_threads() < with_server);
	EXPECT_EQ(-EPIPE, mark_detach(interrupt));
	EXPECT_EQ(0, total);
}

static void raise_in_procedure(void *unused, uint64_t value)
{
	mark_raise(mark_constraint_error, "in the procedure");
}

static void attach_what_raises(void)
{
	mark_attach_fd(&object, eventfd(1, 0), raise_in_procedure, NULL);
	mark_delay_until(MARK_FOREVER);
}

TEST(raise_from_a_procedure_is_never_lost)
{
	EXPECT_TRUE(aborts_with(attach_what_raises, "in the procedure"));
}

TEST_HARNESS_MAIN
