// SPDX-License-Identifier: GPL-2.0-only
/*
 * How a monitor begins and ends, and how it follows exec and exit.
 * Runs on: 6.1 6.12 debug
 */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "monitored.h"
#include "seeded.h"

#define TRUE "/bin/true"

static char *const true_argv[] = { TRUE, NULL };

static int do_nothing(void)
{
	return 0;
}

static int map_findings(size_t bytes, int protection, int type, off_t offset)
{
	return mmap(NULL, bytes, protection, type, target, offset) ==
			       MAP_FAILED ?
		       -errno :
		       0;
}

static int add_flags(unsigned int flags)
{
	return CALL(target, MONITOR, monitor,
		    .flags = MARKPOOL_MONITOR_ADD | flags);
}

TEST(bad_request_is_refused)
{
	struct markpool_monitor request;

	start_child(do_nothing);
	request = monitor_request();
	target = attach_to(subject);
	EXPECT_EQ(-ENOTTY, abi_call(-1, MARKPOOL_IOC_MONITOR, &request));
	EXPECT_EQ(-ENXIO, map_findings(PAGES(1), PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL,
		  CALL(target, MONITOR, monitor, .slots = request.slots + 8));
	EXPECT_EQ(-EINVAL, CALL(target, MONITOR, monitor,
				.slots = (uintptr_t)map_private(MIB(1))));
	EXPECT_EQ(-EFAULT, CALL(target, MONITOR, monitor,
				.slots = request.slots + PAGES(1)));
	ASSERT_EQ(0, mprotect(slots, sizeof(*slots), PROT_READ));
	EXPECT_EQ(-EFAULT, abi_call(target, MARKPOOL_IOC_MONITOR, &request));
	ASSERT_EQ(0, mprotect(slots, sizeof(*slots), READ_WRITE));

	EXPECT_EQ(-ENOENT, add_flags(MARKPOOL_MONITOR_SYSCALLS));

	ASSERT_EQ(0, monitor_child(0));
	EXPECT_EQ(-EINVAL, add_flags(MARKPOOL_MONITOR_ABORT));
	EXPECT_EQ(0, add_flags(MARKPOOL_MONITOR_SYSCALLS));
	EXPECT_EQ(0, add_flags(MARKPOOL_MONITOR_SCOPE_SYSCALLS));
	EXPECT_EQ(-EBUSY, abi_call(target, MARKPOOL_IOC_MONITOR, &request));
	EXPECT_EQ(-EBUSY,
		  abi_call(attach_to(subject), MARKPOOL_IOC_MONITOR, &request));
	EXPECT_EQ(-EACCES,
		  map_findings(findings_bytes, READ_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL,
		  map_findings(findings_bytes, PROT_READ, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map_findings(PAGES(1), PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map_findings(findings_bytes, PROT_READ, MAP_SHARED,
					PAGES(1)));
	EXPECT_EQ(-EACCES,
		  result(mprotect((void *)findings, PAGES(1), READ_WRITE)));
	EXPECT_EQ(0, resume(subject));
	EXPECT_EQ(-ESRCH, abi_call(target, MARKPOOL_IOC_MONITOR, &request));
}

static void *wait_for_ever(void *unused)
{
	pause();
	return NULL;
}

static int stop_with_two_threads(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, wait_for_ever, NULL) ?:
		       raise(SIGSTOP);
}

TEST(several_threads_are_refused)
{
	start_child(stop_with_two_threads);
	kill(subject, SIGCONT);
	ASSERT_TRUE(wait_stopped(subject));
	EXPECT_EQ(-EBUSY, monitor_child(0));
	EXPECT_EQ(0, resume(subject));
}

static void *exec_shell(void *unused)
{
	take_slot(FIRST);
	syscall(SYS_execve, "/bin/sh",
		(char *[]){ "sh", "-c", TRUE "; " TRUE, NULL }, environ);
	return NULL;
}

static int exec_in_every_way(void)
{
	pthread_t thread;
	pid_t other;

	execv("/missing", true_argv);
	if (posix_spawn(&other, TRUE, NULL, NULL, true_argv, environ) ||
	    wait_for(other))
		return 1;
	slots->threads[SECOND].tid = other;
	pthread_create(&thread, NULL, exec_shell, NULL);
	pthread_join(thread, NULL);
	return 2;
}

TEST(each_exec_is_told_and_ends_the_membership)
{
	ASSERT_EQ(0, run_monitored(exec_in_every_way, 0));
	ASSERT_EQ(2, findings->nr_execs);
	EXPECT_EQ(slots->threads[SECOND].tid, findings->execs[0].pid);
	EXPECT_STREQ(TRUE, findings->execs[0].path);
	EXPECT_EQ(subject, findings->execs[1].pid);
	EXPECT_STREQ("/bin/sh", findings->execs[1].path);
	EXPECT_EQ(0, FOUND(LATE, .thread = "sh"));
}

static int exec_and_stop(void)
{
	return execl("/bin/sh", "sh", "-c", "kill -STOP $$; exec " TRUE, NULL);
}

TEST(new_program_can_be_monitored_afresh)
{
	const struct markpool_findings *first;

	start_child(exec_and_stop);
	ASSERT_EQ(0, monitor_child(0));
	first = findings;
	kill(subject, SIGCONT);
	ASSERT_TRUE(wait_stopped(subject));
	ASSERT_EQ(0, monitor_child(0));
	ASSERT_EQ(0, resume(subject));
	EXPECT_EQ(1, first->nr_execs);
	EXPECT_EQ(1, findings->nr_execs);
	EXPECT_STREQ(TRUE, findings->execs[0].path);
}

static int leave_an_orphan(void)
{
	pid_t orphan = fork();

	if (orphan)
		return execv(TRUE, true_argv);
	while (getppid() == (pid_t)slots->threads[SECOND].tid)
		usleep(1000);
	if (!fork()) {
		take_slot(FIRST);
		fault_here(3);
		__atomic_store_n(&slots->threads[FIRST].ending, 1,
				 __ATOMIC_SEQ_CST);
	}
	return 0;
}

TEST(descendants_are_followed_after_the_target_has_gone)
{
	start_child(leave_an_orphan);
	slots->threads[SECOND].tid = subject;
	ASSERT_EQ(0, monitor_child(0));
	ASSERT_EQ(0, resume(subject));
	while (!__atomic_load_n(&slots->threads[FIRST].faults_total,
				__ATOMIC_SEQ_CST))
		usleep(1000);
	EXPECT_EQ(3, FOUND(LATE, .in = "fault_here",
			   .mapping = MARKPOOL_MAPPING_ANONYMOUS));
}

/* Starts the count as a program would: the slot has seen all there have been. */
static void *populate_and_die(void *fatal)
{
	char *pages = map_private(PAGES(50));

	madvise(pages, PAGES(50), MADV_NOHUGEPAGE);
	take_slot(FIRST);
	slots->threads[FIRST].faults_seen = thread_faults();
	madvise(pages, PAGES(50), MADV_POPULATE_WRITE);
	if (fatal)
		raise(SIGKILL);
	return (void *)syscall(SYS_exit_group, 0);
}

static int populate_and_exit(void)
{
	return !populate_and_die(NULL);
}

static int populate_in_thread_and_be_killed(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, populate_and_die, slots);
	return pthread_join(thread, NULL);
}

static uint32_t silent_faults(void)
{
	return slots->threads[FIRST].faults_total -
	       slots->threads[FIRST].faults_seen;
}

TEST(exit_tells_of_faults_that_raised_no_event)
{
	ASSERT_EQ(0, run_monitored(populate_and_exit, 0));
	EXPECT_EQ(50, silent_faults());
	ASSERT_EQ(128 + SIGKILL,
		  run_monitored(populate_in_thread_and_be_killed, 0));
	EXPECT_EQ(50, silent_faults());
}

/* How many threads a monitor follows at once. */
#define MEMBERS 8192

/* The long forms have more threads than that. It is slow, so one kernel does. */
static long crowd(long quick, long stress)
{
	if (strcmp(getenv("GUEST_KERNEL") ?: "", "6.1"))
		return quick;
	return seeded_rounds(quick, stress);
}

static void *end_at_once(void *unused)
{
	return NULL;
}

static int start_short_threads(void)
{
	for (long i = crowd(100, MEMBERS + 100); i; i--) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, end_at_once, NULL) ||
		    pthread_join(thread, NULL))
			return 1;
	}
	return execv(TRUE, true_argv);
}

TEST(short_threads_use_nothing_up)
{
	ASSERT_EQ(0, run_monitored(start_short_threads, 0));
	EXPECT_EQ(0, findings->untracked);
	EXPECT_EQ(1, findings->nr_execs);
}

static int start_crowd(void)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
	for (long i = crowd(10, MEMBERS + 9); i; i--)
		if (pthread_create(&thread, &attr, wait_for_ever, NULL))
			return 1;
	return 0;
}

TEST(threads_past_the_table_are_counted)
{
	ASSERT_EQ(0, run_monitored(start_crowd, 0));
	EXPECT_EQ(crowd(0, 10), findings->untracked);
}

static int churn(void)
{
	take_slot(FIRST);
	for (;;) {
		pid_t other = fork();

		if (!other) {
			fault_here(1);
			_exit(0);
		}
		if (wait_for(other))
			return 1;
	}
}

static void wait_for_faults(void)
{
	const __u32 *seen = &slots->threads[FIRST].faults_seen;
	__u32 before = __atomic_load_n(seen, __ATOMIC_RELAXED);

	while (__atomic_load_n(seen, __ATOMIC_RELAXED) - before < 10)
		usleep(1000);
}

static int fault_late(void)
{
	take_slot(FIRST);
	fault_here(1);
	return 0;
}

TEST(either_side_may_go_first_and_leaves_nothing)
{
	__u32 seen;
	long pins;

	ASSERT_EQ(128 + SIGABRT,
		  run_monitored(fault_late, MARKPOOL_MONITOR_ABORT));
	end_monitor();
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load());
	pins = pinned_pages();
	start_child(churn);
	ASSERT_EQ(0, monitor_child(0));
	kill(subject, SIGCONT);
	close(target);
	wait_for_faults();
	EXPECT_EQ(-EWOULDBLOCK, module_unload());

	munmap((void *)findings, findings_bytes);
	ASSERT_EQ(0, module_unload());
	seen = slots->threads[FIRST].faults_seen;
	usleep(20000);
	EXPECT_EQ(seen, slots->threads[FIRST].faults_seen);
	EXPECT_EQ(pins, pinned_pages());
	EXPECT_EQ(128 + SIGKILL, kill_child(subject));
	EXPECT_EQ(0, module_load());
}

TEST_HARNESS_MAIN
