// SPDX-License-Identifier: GPL-2.0-only
/*
 * The watch on faults and blocking.
 * Runs on: 6.1 6.12 debug
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "events.h"
#include "kselftest_harness.h"
#include "unwind/unwind.h"

#define LATE MARKPOOL_PHASE_LATE
#define ANONYMOUS (MARKPOOL_MAPPING_ANONYMOUS | MARKPOOL_MAPPING_WRITABLE)

NAMED(touch, char *start, int pages)
{
	for (int i = 0; i < pages; i++)
		*(volatile char *)(start + PAGES(i)) = 1;
}

/* The mapping is gone again before anyone could look at it. */
NAMED(touch_new, int pages)
{
	char *start = map_private(PAGES(pages));

	touch(start, pages);
	munmap(start, PAGES(pages));
}

static int unwatch(void)
{
	return set_phase(0, MARKPOOL_PHASE_NONE, 0);
}

TEST(faults_have_their_thread_stack_time_and_address)
{
	char *start = map_private(PAGES(16));
	uint64_t before, first;

	prctl(PR_SET_NAME, "servo");
	ASSERT_EQ(0, set_phase(0, LATE, 0));
	before = clock_ns(CLOCK_MONOTONIC) / 1000;
	touch(start, 16);
	ASSERT_EQ(0, unwatch());

	EXPECT_EQ(16, FAULTS(.tid = gettid(), .thread = "servo", .phase = LATE,
			     .in = "touch", .mapping = ANONYMOUS));
	EXPECT_EQ(0, FAULTS(.in = "touch", .with = MARKPOOL_KIND_CUT));
	EXPECT_EQ((uintptr_t)start, FAULTS(.in = "touch", .mapping = ANONYMOUS,
					   .note = MARKPOOL_NOTE_TOUCHED));
	first = FAULTS(.in = "touch", .mapping = ANONYMOUS,
		       .note = MARKPOOL_NOTE_FIRST);
	EXPECT_GE(first, before);
	EXPECT_LE(first, clock_ns(CLOCK_MONOTONIC) / 1000);
	EXPECT_EQ(FAULTS(.phase = LATE), sysfs_number(own_id(), "late_faults"));
}

NAMED(grow_stack, void)
{
	char frame[1 << 20];

	touch(frame, 1);
	NO_TAIL_CALL();
}

NAMED(read_into, int fd, char *buffer)
{
	if (pread(fd, buffer, 1, 0) != 1)
		abort();
}

TEST(each_fault_is_labelled_by_its_mapping)
{
	int fd = open("/run/scratch/a-late-file.dat", O_RDWR | O_CREAT, 0600);
	char *file, *heap;

	ASSERT_EQ(0, ftruncate(fd, PAGES(1)));
	ASSERT_EQ(0, set_phase(0, LATE, 0));
	file = mmap(NULL, PAGES(1), READ_WRITE, MAP_SHARED, fd, 0);
	touch(file, 1);
	heap = sbrk(PAGES(2));
	touch(heap + PAGES(1), 1);
	grow_stack();
	read_into(fd, map_private(PAGES(1)));
	ASSERT_EQ(0, unwatch());

	EXPECT_EQ(1, FAULTS(.file = "a-late-file.dat", .in = "touch",
			    .mapping = MARKPOOL_MAPPING_FILE |
				       MARKPOOL_MAPPING_SHARED));
	EXPECT_EQ(PAGES(1), FAULTS(.file = "a-late-file.dat",
				   .note = MARKPOOL_NOTE_EXTENT));
	EXPECT_EQ(1, FAULTS(.in = "touch", .mapping = MARKPOOL_MAPPING_BRK));
	EXPECT_GE(FAULTS(.in = "grow_stack", .mapping = MARKPOOL_MAPPING_STACK),
		  1);
	EXPECT_EQ(1, FAULTS(.in = "read_into", .mapping = ANONYMOUS,
			    .with = MARKPOOL_KIND_KERNEL));
	unlink("/run/scratch/a-late-file.dat");
}

static void *populate(void *where)
{
	return mmap(where, PAGES(7), READ_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

/* Ends with no further fault or block, at which its pages would be noticed. */
static void *populate_and_end(void *where)
{
	populate(where);
	syscall(SYS_exit, 0);
	return NULL;
}

TEST(populated_pages_of_an_ended_thread_are_counted)
{
	pthread_t thread;

	ASSERT_EQ(0, set_phase(0, LATE, 0));
	pthread_create(&thread, NULL, populate_and_end, NULL);
	while (read_field("/proc/self/status", "Threads:") > 1)
		usleep(1000);
	ASSERT_EQ(0, unwatch());
	EXPECT_EQ(7,
		  FAULTS(.mapping = MARKPOOL_MAPPING_POPULATED, .phase = LATE));
}

TEST(total_is_what_getrusage_counts_with_populated_pages)
{
	long before, faults;

	/* So that nothing faults between the watch and the count. */
	ASSERT_EQ(0, unwatch());
	ASSERT_EQ(0, process_seal());
	ASSERT_EQ(0, set_phase(0, LATE, 0));
	before = thread_faults();
	touch_new(5);
	ASSERT_NE(MAP_FAILED, populate(NULL));
	faults = thread_faults() - before;
	ASSERT_EQ(0, unwatch());

	EXPECT_EQ(12, faults);
	EXPECT_EQ(12, sysfs_number(own_id(), "late_faults"));
	EXPECT_EQ(7, FAULTS(.mapping = MARKPOOL_MAPPING_POPULATED));
}

#define TOUCHED(...) FAULTS(.in = "touch", .mapping = ANONYMOUS, __VA_ARGS__)

TEST(phases_are_told_apart)
{
	const int phases[] = { MARKPOOL_PHASE_NONE, MARKPOOL_PHASE_WARMUP, LATE,
			       MARKPOOL_PHASE_SHUTDOWN,
			       MARKPOOL_PHASE_IGNORED };

	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		ASSERT_EQ(0, set_phase(0, phases[i], 0));
		touch_new(1 << i);
	}
	EXPECT_EQ(2, TOUCHED(.phase = MARKPOOL_PHASE_WARMUP));
	EXPECT_EQ(4, TOUCHED(.phase = LATE));
	EXPECT_EQ(8, TOUCHED(.phase = MARKPOOL_PHASE_SHUTDOWN));
	EXPECT_EQ(14, TOUCHED());
	EXPECT_EQ(FAULTS(.phase = LATE), sysfs_number(own_id(), "late_faults"));
}

static void *toucher(void *phase)
{
	if (phase && set_phase(gettid(), *(int *)phase, 0))
		abort();
	touch_new(3);
	return NULL;
}

static void run_toucher(int *phase)
{
	pthread_t thread;

	pthread_create(&thread, NULL, toucher, phase);
	pthread_join(thread, NULL);
}

TEST(thread_has_its_own_phase_until_shutdown)
{
	int late = LATE;

	ASSERT_EQ(0, set_phase(0, MARKPOOL_PHASE_UNCHECKED, 0));
	run_toucher(&late);
	/* A later call must not give an inherited watch a second event. */
	run_toucher(NULL);
	run_toucher(NULL);
	ASSERT_EQ(0, set_phase(0, MARKPOOL_PHASE_SHUTDOWN, 0));
	run_toucher(&late);
	EXPECT_EQ(3, TOUCHED(.phase = LATE));
	EXPECT_EQ(6, TOUCHED(.phase = MARKPOOL_PHASE_UNCHECKED));
	EXPECT_EQ(3, TOUCHED(.phase = MARKPOOL_PHASE_SHUTDOWN));
}

NAMED(naps, int times)
{
	while (times--)
		poll(NULL, 0, 50);
}

NAMED(yields, void)
{
	spin_cpu_ms(20);
	sched_yield();
	NO_TAIL_CALL();
}

TEST(blocking_is_recorded_only_when_late)
{
	ASSERT_EQ(0, set_phase(0, MARKPOOL_PHASE_WARMUP, 0));
	naps(1);
	yields();
	EXPECT_EQ(0, BLOCKS());
	ASSERT_EQ(0, set_phase(0, LATE, 0));
	while (BLOCKS(.in = "naps") < 3) {
		naps(1);
		yields();
	}
	ASSERT_EQ(0, unwatch());
	/* On PREEMPT_RT a nap can also wait for a lock of the kernel's. */
	EXPECT_EQ(BLOCKS(.in = "naps"),
		  BLOCKS(.in = "naps", .phase = LATE, .tid = gettid()));
	EXPECT_EQ(0, BLOCKS(.in = "naps", .with = MARKPOOL_KIND_CUT));
	EXPECT_EQ(0, BLOCKS(.in = "yields"));
}

TEST(works_with_no_objects_at_all)
{
	ASSERT_EQ(0, CALL(-1, WATCH, watch, .phase = LATE));
	touch_new(4);
	ASSERT_EQ(0, CALL(-1, WATCH, watch));
	EXPECT_GE(FAULTS(.mapping = ANONYMOUS, .with = MARKPOOL_KIND_ADDRESS),
		  4);
	EXPECT_EQ(FAULTS(), FAULTS(.with = MARKPOOL_KIND_CUT));
}

static int blocks_bytes(void)
{
	char path[128], nodes[64];

	snprintf(path, sizeof(path), MARKPOOL_SYSFS "/%ju/profile/blocks",
		 (uintmax_t)own_id());
	return read_file(path, nodes, sizeof(nodes));
}

TEST(faults_only_leaves_blocking_to_a_sampled_process)
{
	ASSERT_EQ(0, become_user(TEST_UID, 0));
	ASSERT_EQ(0, set_phase(0, LATE, MARKPOOL_WATCH_FAULTS_ONLY));
	touch_new(3);
	usleep(20000);
	EXPECT_EQ(3, TOUCHED());
	EXPECT_EQ(0, blocks_bytes());

	ASSERT_EQ(0, start_sampling(1, MARKPOOL_MIN_NODES));
	ASSERT_EQ(0, set_phase(0, LATE, MARKPOOL_WATCH_FAULTS_ONLY));
	usleep(20000);
	EXPECT_LT(0, BLOCKS());
}

TEST(cpu_that_comes_back_is_watched_again)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	cpu_set_t second = { 0 };

	CPU_SET(1, &second);
	ASSERT_EQ(0, set_phase(0, LATE, MARKPOOL_WATCH_FAULTS_ONLY));
	ASSERT_EQ(0, write_file(online, "0"));
	ASSERT_EQ(0, write_file(online, "1"));
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(second), &second));
	for (int i = 0; i < 1000 && !TOUCHED(); i++) {
		usleep(10000);
		touch_new(1);
	}
	EXPECT_EQ(1, TOUCHED());
}

TEST(forked_child_is_not_watched)
{
	pid_t child;

	ASSERT_EQ(0, set_phase(0, LATE, 0));
	child = fork();
	if (!child) {
		touch_new(4);
		_exit(own_id() != 0);
	}
	EXPECT_EQ(0, wait_for(child));
	EXPECT_EQ(0, TOUCHED());
}

TEST_HARNESS_MAIN
