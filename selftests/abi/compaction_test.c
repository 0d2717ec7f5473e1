// SPDX-License-Identifier: GPL-2.0-only
/*
 * Forced compaction moves locked pages, and none of ours.
 * Runs on: 6.1 6.12
 */
#include <pthread.h>
#include <signal.h>

#include "abi.h"
#include "kselftest_harness.h"
#include "seeded.h"

#define ALLOWED "/proc/sys/vm/compact_unevictable_allowed"
#define MAX_ROUNDS 50

static bool sealed, done;
static char data[256 << 10];

/* Pages, and the frames that they had at first. */
struct watched {
	char *start;
	size_t bytes;
	uint64_t *frames;
};

static struct watched watch(char *start, size_t bytes)
{
	size_t count = bytes / PAGES(1);

	return (struct watched){ start, bytes, map_shared(count * 8) };
}

static void note_frames(const struct watched *pages)
{
	for (size_t i = 0; PAGES(i) < pages->bytes; i++)
		pages->frames[i] = frame_of(pages->start + PAGES(i));
}

static long count_moved(const struct watched *pages)
{
	long moved = 0;

	for (size_t i = 0; PAGES(i) < pages->bytes; i++)
		moved += !pages->frames[i] ||
			 pages->frames[i] != frame_of(pages->start + PAGES(i));
	return moved;
}

/* Locks all its memory. Each time that it is continued, counts what has moved. */
static void run_control(size_t bytes, long *moved)
{
	struct watched pages = watch(map_private(bytes), bytes);

	madvise(pages.start, bytes, MADV_NOHUGEPAGE);
	raise(SIGSTOP);
	if (mlockall(MCL_CURRENT))
		_exit(1);
	note_frames(&pages);
	for (;;) {
		raise(SIGSTOP);
		*moved = count_moved(&pages);
	}
}

static bool step(pid_t control)
{
	return !kill(control, SIGCONT) && wait_stopped(control);
}

static void *touch_until_done(void *arg)
{
	const struct watched *pool = arg;
	long before;

	while (!__atomic_load_n(&sealed, __ATOMIC_ACQUIRE))
		sched_yield();
	before = thread_faults();
	do {
		touch_pages(pool->start, pool->bytes);
		touch_pages(data, sizeof(data));
	} while (!__atomic_load_n(&done, __ATOMIC_RELAXED));
	return (void *)(thread_faults() - before);
}

TEST(pinned_pages_neither_move_nor_fault)
{
	size_t bytes = seeded_rounds(MIB(4), MIB(16));
	size_t spare = MIB(96) + 2 * bytes;
	int rounds = seeded_rounds(2, 6);
	long *moved = map_shared(sizeof(*moved));
	struct watched pool, code;
	char allowed[8], *before, *after;
	pthread_t thread;
	pid_t control;
	void *faults;

	control = fork();
	if (!control)
		run_control(bytes, moved);
	ASSERT_TRUE(wait_stopped(control));
	/* Frames are handed out upwards or downwards, so fill on both sides. */
	before = fill_private(spare);
	pool = watch(pool_committed(bytes, 0), bytes);
	ASSERT_NE(NULL, pool.start);
	ASSERT_TRUE(step(control));
	after = fill_private(spare);

	code = watch(find_mapping("r-xp"), PAGES(1));
	ASSERT_EQ(0, pthread_create(&thread, NULL, touch_until_done, &pool));
	ASSERT_EQ(0, pool_seal(pool.start, MARKPOOL_SEAL_ALLOC, 0, 0));
	make_holes(before, spare);
	make_holes(after, spare);
	ASSERT_EQ(0, process_seal());
	note_frames(&pool);
	note_frames(&code);
	__atomic_store_n(&sealed, true, __ATOMIC_RELEASE);

	ASSERT_LT(0, read_file(ALLOWED, allowed, sizeof(allowed)));
	ASSERT_EQ(0, write_file(ALLOWED, "1"));
	for (int i = 0; i < rounds || (!*moved && i < MAX_ROUNDS); i++) {
		EXPECT_EQ(0, write_file("/proc/sys/vm/compact_memory", "1"));
		EXPECT_TRUE(step(control));
	}
	EXPECT_EQ(0, write_file(ALLOWED, allowed));
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(thread, &faults);
	kill_child(control);

	TH_LOG("%ld of %zu pages moved under mlockall()", *moved,
	       bytes / PAGES(1));
	EXPECT_LT(0, *moved);
	EXPECT_EQ(0, count_moved(&pool));
	EXPECT_EQ(0, count_moved(&code));
	EXPECT_EQ(0, (long)faults);
}

TEST_HARNESS_MAIN
