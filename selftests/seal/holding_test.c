// SPDX-License-Identifier: GPL-2.0-only
/*
 * The seal on shared memory, and on stacks that have no guard mapping.
 * Runs on: host 6.1 6.12
 */
#include <pthread.h>
#include <sys/mman.h>

#include <mark.h>

#include "abi/system.h"
#include "kselftest_harness.h"

/* MADV_GUARD_INSTALL, which kernels before Linux 6.13 refuse. */
#define INSTALL_GUARD 102

#define NR_THREADS 4

static size_t status_bytes(const char *label)
{
	return (size_t)read_field("/proc/self/status", label) << 10;
}

TEST(shared_memory_is_brought_in_and_locked)
{
	char *shared = map_shared(MIB(1));
	struct mark_seal_stats stats;
	long before;

	ASSERT_EQ(0, mark_seal(0));
	mark_seal_stats(&stats);
	/* Without the module, that takes a limit that holds the whole process. */
	if (stats.guarantees & MARK_GUARANTEE_LOCKED) {
		EXPECT_NE(NULL, strstr(stats.unheld, "(locked)"));
		EXPECT_EQ(-EINVAL,
			  result(madvise(shared, MIB(1), MADV_PAGEOUT)));
	}
	before = thread_faults();
	touch_pages(shared, MIB(1));
	EXPECT_EQ(before, thread_faults());
}

static pthread_barrier_t step;

static void *use_stack_later(void *unused)
{
	pthread_attr_t attr;
	void *bottom;
	size_t bytes;
	long before;

	pthread_getattr_np(pthread_self(), &attr);
	pthread_attr_getstack(&attr, &bottom, &bytes);
	madvise(bottom, PAGES(1), INSTALL_GUARD);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	before = thread_faults();
	bytes = bytes < MIB(1) ? bytes / 2 : 200 << 10;
	touch_pages(__builtin_alloca(bytes), bytes);
	return (void *)(thread_faults() - before);
}

/* This is the layout that glibc 2.42 makes on Linux 6.13. */
TEST(stacks_that_have_merged_are_each_held_at_the_top)
{
	pthread_t threads[NR_THREADS];
	struct mark_seal_stats stats;
	pthread_attr_t attr;
	size_t before;

	pthread_barrier_init(&step, NULL, NR_THREADS + 1);
	pthread_attr_init(&attr);
	pthread_attr_setguardsize(&attr, 0);
	for (int i = 0; i < NR_THREADS; i++) {
		pthread_attr_setstacksize(&attr, i % 2 ? MIB(32) : 192 << 10);
		ASSERT_EQ(0, pthread_create(&threads[i], &attr, use_stack_later,
					    NULL));
	}
	pthread_barrier_wait(&step);
	before = status_bytes("RssAnon:");
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_GT(before + MIB(16), status_bytes("RssAnon:"));
	mark_seal_stats(&stats);
	EXPECT_EQ(NULL, strstr(stats.unheld, "[anonymous]"));
	pthread_barrier_wait(&step);
	for (int i = 0; i < NR_THREADS; i++) {
		void *faults;

		pthread_join(threads[i], &faults);
		EXPECT_EQ(0, (long)faults);
	}
}

TEST_HARNESS_MAIN
