// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a recorder's ring holds, who may see what there, and how it ends.
 * Runs on: 6.1 6.12 debug
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "monitored.h"

#define ENTRIES (1 << 16)
#define SOURCE 77

static const struct markpool_ring *ring;
static int recorder;

static int make_recorder(uint32_t entries)
{
	return CALL(-1, RECORDER, recorder, .entries = entries);
}

static int map_ring(size_t bytes, int protection, int type)
{
	ring = mmap(NULL, bytes, protection, type, recorder, 0);
	return ring == MAP_FAILED ? -errno : 0;
}

static int join(int fd)
{
	struct markpool_monitor request = monitor_request();

	request.flags = MARKPOOL_MONITOR_RECORD;
	request.recorder_fd = fd;
	request.source = SOURCE;
	target = attach_to(subject);
	return abi_call(target, MARKPOOL_IOC_MONITOR, &request);
}

static int start_recorded(int (*body)(void), uint32_t entries)
{
	start_child(body);
	slots->threads[FIRST].realtime = 1;
	recorder = make_recorder(entries);
	return map_ring(MARKPOOL_RING_BYTES(entries), PROT_READ, MAP_SHARED) ?:
		       join(recorder);
}

#define for_each_entry(entry, wanted)                                   \
	for (const struct markpool_entry *entry = ring->entries;        \
	     entry < ring->entries + MIN(ring->head, ENTRIES); entry++) \
		if (entry->kind == MARKPOOL_ENTRY_##wanted)

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void spin_for(int64_t ns)
{
	for (int64_t end = now() + ns; now() < end;)
		;
}

static int sleep_often(void)
{
	take_slot(FIRST);
	for (int i = 0; i < 100; i++)
		usleep(5000);
	return 0;
}

TEST(bad_request_is_refused)
{
	const uint32_t sizes[] = { 0, MARKPOOL_RING_MIN_ENTRIES / 2, 1000,
				   2 * MARKPOOL_RING_MAX_ENTRIES };
	const size_t bytes = MARKPOOL_RING_BYTES(ENTRIES);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		EXPECT_EQ(-EINVAL, make_recorder(sizes[i]));
	EXPECT_EQ(-EOPNOTSUPP, CALL(-1, RECORDER, recorder, .entries = ENTRIES,
				    .reserved = 1));
	recorder = make_recorder(ENTRIES);
	ASSERT_LE(0, recorder);
	EXPECT_EQ(-EACCES, map_ring(bytes, READ_WRITE, MAP_SHARED));
	EXPECT_EQ(-EINVAL, map_ring(bytes, PROT_READ, MAP_PRIVATE));
	EXPECT_EQ(-EINVAL, map_ring(PAGES(1), PROT_READ, MAP_SHARED));
	ASSERT_EQ(0, map_ring(bytes, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-EACCES,
		  result(mprotect((void *)ring, PAGES(1), READ_WRITE)));

	start_child(sleep_often);
	EXPECT_EQ(-EBADF, join(-1));
	EXPECT_EQ(-EINVAL, join(abi_open()));
	kill_child(subject);
}

TEST(one_user_cannot_take_every_recorder)
{
	int fds[64], count = 0;

	while ((fds[count] = make_recorder(MARKPOOL_RING_MIN_ENTRIES)) >= 0)
		ASSERT_GT(63, count++);
	EXPECT_EQ(-ENOSPC, fds[count]);
	ASSERT_EQ(0, become_user(TEST_UID, MIB(8)));
	EXPECT_LE(0, make_recorder(MARKPOOL_RING_MIN_ENTRIES));
	while (count--)
		close(fds[count]);
	/* The next test may want one. */
	sleep(1);
}

TEST(a_sleep_has_its_stack_and_a_wake_its_timer)
{
	int sleeps = 0, stacks = 0, wakes = 0, ends = 0;
	uint64_t slept_ns = 0;

	ASSERT_EQ(0, start_recorded(sleep_often, ENTRIES));
	ASSERT_EQ(0, resume(subject));
	for_each_entry(entry, SLEEP) {
		/* On PREEMPT_RT the call can also wait for a lock of the kernel's. */
		if (entry->activity.call != SYS_clock_nanosleep ||
		    entry->flags & MARKPOOL_ENTRY_INHERITS)
			continue;
		sleeps++;
		stacks += entry[1].kind == MARKPOOL_ENTRY_STACK &&
			  entry[1].stack.source == SOURCE;
		slept_ns = slept_ns ?: entry->ns;
		EXPECT_EQ(MARKPOOL_ENTRY_REALTIME, entry->flags);
		EXPECT_EQ(subject, entry->activity.task.tid);
		EXPECT_EQ(NUMBER, entry->activity.process);
	}
	for_each_entry(entry, WAKE)
		wakes += entry->wake.due_ns > slept_ns &&
			 entry->wake.due_ns <= entry->ns;
	for_each_entry(entry, END)
		ends += !entry->flags;
	/* On a slow machine a timer can expire before its thread has slept. */
	EXPECT_LT(50, sleeps);
	EXPECT_LE(sleeps - 1, wakes);
	EXPECT_TRUE(stacks && stacks < sleeps / 4);
	EXPECT_EQ(1, ends);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;

static void *hold(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&taken);
	spin_for(500 * MS);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static int fault_and_contend(void)
{
	pthread_t thread;

	take_slot(FIRST);
	fault_here(200);
	pthread_barrier_init(&taken, NULL, 2);
	pthread_create(&thread, NULL, hold, NULL);
	pthread_barrier_wait(&taken);
	pthread_mutex_lock(&mutex);
	return pthread_join(thread, NULL);
}

TEST(a_holder_is_recorded_while_it_is_waited_for)
{
	uint32_t holder = 0, samples = 0, releases = 0, faults = 0;

	ASSERT_EQ(0, start_recorded(fault_and_contend, ENTRIES));
	ASSERT_EQ(0, resume(subject));
	for_each_entry(entry, SLEEP)
		holder = holder ?: entry->activity.holder;
	for_each_entry(entry, SAMPLE)
		samples += entry->activity.task.tid == holder &&
			   !strcmp(entry->activity.task.name, "holder");
	for_each_entry(entry, WAKE)
		releases += entry->wake.waker.tid == holder &&
			    entry[1].kind == MARKPOOL_ENTRY_STACK;
	for_each_entry(entry, FAULTS)
		faults += entry->spell.count;
	EXPECT_LT(0, samples);
	EXPECT_LT(0, releases);
	EXPECT_LE(200, faults);
}

/* Counts the switches from a rival of root's, by whether they name it. */
static void meet_rival(struct __test_metadata *_metadata, bool as_user,
		       int *named, int *hidden)
{
	cpu_set_t first = {};
	int alive[2];

	CPU_SET(0, &first);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	ASSERT_EQ(0, pipe2(alive, O_NONBLOCK));
	if (!fork()) {
		prctl(PR_SET_NAME, "rival");
		close(alive[1]);
		while (read(alive[0], alive + 1, 1))
			;
		_exit(0);
	}
	if (as_user)
		ASSERT_EQ(0, become_user(TEST_UID, MIB(8)));
	ASSERT_EQ(0, start_recorded(sleep_often, ENTRIES));
	ASSERT_EQ(0, resume(subject));
	close(alive[1]);
	for_each_entry(entry, SWITCH) {
		const struct markpool_task *task = &entry->tasks[0];

		*hidden += task->flags == MARKPOOL_TASK_HIDDEN && !task->tid &&
			   !*task->name;
	}
	*named = !!memmem(ring, MARKPOOL_RING_BYTES(ENTRIES), "rival", 5);
}

TEST(another_users_task_has_no_name)
{
	int named = 0, hidden = 0;

	meet_rival(_metadata, true, &named, &hidden);
	EXPECT_EQ(0, named);
	EXPECT_LT(0, hidden);
}

TEST(root_sees_every_name)
{
	int named = 0, hidden = 0;

	meet_rival(_metadata, false, &named, &hidden);
	EXPECT_EQ(1, named);
	EXPECT_EQ(0, hidden);
}

TEST(a_full_ring_is_overwritten)
{
	const uint32_t entries = MARKPOOL_RING_MIN_ENTRIES;

	ASSERT_EQ(0, start_recorded(sleep_often, entries));
	ASSERT_EQ(0, resume(subject));
	EXPECT_LT(2 * entries, ring->head);
	for (uint32_t at = 0; at < entries; at++)
		EXPECT_LT(ring->head - 2 * entries, ring->entries[at].sequence);
}

TEST(either_descriptor_may_be_closed_first)
{
	for (int order = 0; order < 2; order++) {
		ASSERT_EQ(0, start_recorded(sleep_often, ENTRIES));
		kill(subject, SIGCONT);
		usleep(100000);
		munmap((void *)ring, MARKPOOL_RING_BYTES(ENTRIES));
		close(order ? target : recorder);
		usleep(100000);
		close(order ? recorder : target);
		EXPECT_EQ(0, wait_for(subject));
	}
}

TEST_HARNESS_MAIN
