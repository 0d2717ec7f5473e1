// SPDX-License-Identifier: GPL-2.0-only
/*
 * mark_seal() and MARK_NO_ALLOC_SCOPE, in a program that markctl does not run.
 * Runs on: host 6.1 6.12 debug
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <linux/markpool.h>
#include <linux/mempolicy.h>
#include <mark.h>

#include "abi/system.h"
#include "dying.h"
#include "kselftest_harness.h"

MARK_CONFIG(.no_pin = "*left-out*");

static char untouched[1 << 20];

static bool can_allocate(size_t bytes)
{
	return mark_try_alloc(mark_default_pool(), bytes);
}

static void allocate_or_raise(void *unused)
{
	mark_alloc(mark_default_pool(), 1);
}

static struct mark_seal_stats stats(void)
{
	struct mark_seal_stats now;

	mark_seal_stats(&now);
	return now;
}

TEST(late_allocations_fail_and_are_counted)
{
	struct mark_occurrence raised;

	EXPECT_FALSE(stats().sealed);
	ASSERT_TRUE(can_allocate(1));
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_FALSE(can_allocate(1));
	EXPECT_EQ(ENOMEM, errno);
	ASSERT_TRUE(mark_call_guarded(allocate_or_raise, NULL, &raised));
	EXPECT_NE(NULL, strstr(raised.message, "allocations are complete"));
	EXPECT_TRUE(stats().sealed);
	EXPECT_EQ(2, stats().late_allocations);
}

TEST(it_claims_only_what_holds)
{
	bool module = !access(MARKPOOL_DEVICE, F_OK);

	ASSERT_EQ(0, mark_seal(0));
	EXPECT_TRUE(stats().guarantees & MARK_GUARANTEE_RESIDENT);
	EXPECT_EQ(module, !!(stats().guarantees & MARK_GUARANTEE_PINNED));
	EXPECT_EQ(module, stats().pinned_bytes > sizeof(untouched));
	EXPECT_FALSE(stats().guarantees & MARK_GUARANTEE_MALLOC);
}

TEST(numa_balancing_is_kept_off_where_there_are_nodes)
{
	bool nodes = !access("/sys/devices/system/node/node1", F_OK);
	int policy = MPOL_DEFAULT;

	ASSERT_EQ(0, mark_seal(0));
	syscall(SYS_get_mempolicy, &policy, NULL, 0, untouched, MPOL_F_ADDR);
	EXPECT_EQ(nodes ? MPOL_LOCAL : MPOL_DEFAULT, policy);
}

TEST(configured_glob_leaves_a_mapping_out)
{
	int fd = memfd_create("left-out", 0);
	char *start;
	long before;

	ASSERT_EQ(0, ftruncate(fd, PAGES(1)));
	start = mmap(NULL, PAGES(1), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd,
		     0);
	setenv("MARK_NO_PIN", "nothing", 1);
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_NE(NULL, strstr(stats().unheld, "/memfd:left-out"));
	before = thread_faults();
	touch_pages(start, PAGES(1));
	EXPECT_LT(before, thread_faults());
}

TEST(faults_are_watched_and_sleeps_are_not)
{
	struct markpool_info info = { .size = sizeof(info) };
	int device = open(MARKPOOL_DEVICE, O_RDWR);
	char path[96], nodes[64];

	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, mark_seal(0));
	touch_pages(map_private(PAGES(1)), PAGES(1));
	usleep(1000);
	ioctl(device, MARKPOOL_IOC_INFO, &info);
	snprintf(path, sizeof(path), MARKPOOL_SYSFS "/%llu/late_faults",
		 info.out_process_id);
	EXPECT_EQ(device >= 0, read_field(path, "") > 0);
	snprintf(path, sizeof(path), MARKPOOL_SYSFS "/%llu/profile/blocks",
		 info.out_process_id);
	EXPECT_EQ(device >= 0 ? 0 : -ENOENT,
		  read_file(path, nodes, sizeof(nodes)));
}

TEST(bad_flags_change_nothing)
{
	EXPECT_EQ(-EINVAL, mark_seal(MARK_SEAL_WRITE));
	EXPECT_EQ(-EINVAL, mark_seal(MARK_SEAL_ALLOC | MARK_SEAL_REUSE));
	EXPECT_EQ(-EINVAL, mark_seal(1U << 31));
	EXPECT_TRUE(can_allocate(1));
}

TEST(more_than_the_machine_has_is_refused)
{
	ASSERT_TRUE(can_allocate(1));
	ASSERT_NE(MAP_FAILED,
		  mmap(NULL, (size_t)1 << 42, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	EXPECT_EQ(-ENOMEM, mark_seal(0));
	EXPECT_FALSE(stats().sealed);
	EXPECT_TRUE(can_allocate(1));
}

static __attribute__((noinline)) void use_stack(size_t bytes)
{
	char room[bytes];

	touch_pages(room, bytes);
}

TEST(data_stack_and_pool_do_not_fault)
{
	char *block = mark_alloc(mark_default_pool(), MIB(1));
	char *mapped = map_private(MIB(1));

	ASSERT_EQ(0, mark_seal(0));
	touch_pages(untouched, sizeof(untouched));
	touch_pages(block, MIB(1));
	touch_pages(mapped, MIB(1));
	use_stack(800 << 10);
	EXPECT_EQ(0, stats().late_faults);
	touch_pages(map_private(PAGES(1)), PAGES(1));
	EXPECT_LT(0, stats().late_faults);
}

static pthread_barrier_t step;

static void *use_stack_later(void *unused)
{
	long before;

	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	before = thread_faults();
	use_stack(200 << 10);
	return (void *)(thread_faults() - before);
}

TEST(nor_does_the_top_of_a_threads_stack)
{
	pthread_t thread;
	void *faults;

	pthread_barrier_init(&step, NULL, 2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_stack_later, NULL));
	pthread_barrier_wait(&step);
	ASSERT_EQ(0, mark_seal(0));
	pthread_barrier_wait(&step);
	pthread_join(thread, &faults);
	EXPECT_EQ(0, (long)faults);
}

TEST(a_second_seal_takes_in_new_mappings)
{
	char *mapped;
	long before;

	ASSERT_EQ(0, mark_seal(0));
	mapped = map_private(PAGES(4));
	ASSERT_EQ(0, mark_seal(0));
	before = thread_faults();
	touch_pages(mapped, PAGES(4));
	EXPECT_EQ(before, thread_faults());
}

TEST(what_cannot_be_held_is_listed)
{
	int shared = memfd_create("ring", 0),
	    short_file = memfd_create("stub", 0);

	ASSERT_EQ(0, ftruncate(shared, PAGES(2)));
	ASSERT_NE(MAP_FAILED,
		  mmap(NULL, PAGES(2), PROT_READ, MAP_SHARED, shared, 0));
	ASSERT_NE(MAP_FAILED,
		  mmap(NULL, PAGES(1), PROT_READ, MAP_PRIVATE, short_file, 0));
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_LE(PAGES(3), stats().unheld_bytes);
	EXPECT_NE(NULL, strstr(stats().unheld, "memfd:ring"));
	EXPECT_NE(NULL, strstr(stats().unheld, "memfd:stub"));
}

TEST(a_long_list_is_cut_and_says_so)
{
	char name[32];

	for (int at = 0; at < 200; at++) {
		int fd;

		snprintf(name, sizeof(name), "ring-%d", at);
		fd = memfd_create(name, 0);
		mmap(NULL, PAGES(1), PROT_READ, MAP_SHARED, fd, 0);
		close(fd);
	}
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_LE(PAGES(200), stats().unheld_bytes);
	EXPECT_NE(NULL, strstr(stats().unheld, ", ..."));
}

TEST(reuse_freezes_the_size_and_can_only_tighten)
{
	mark_free(mark_default_pool(), mark_alloc(mark_default_pool(), 50000));
	ASSERT_EQ(0, mark_seal(MARK_SEAL_REUSE));
	EXPECT_TRUE(can_allocate(50000));
	EXPECT_FALSE(can_allocate(MIB(64)));
	ASSERT_EQ(0, mark_seal(0));
	ASSERT_EQ(0, mark_seal(MARK_SEAL_REUSE));
	EXPECT_FALSE(can_allocate(1));
}

TEST(report_serves_and_counts)
{
	setenv("MARK_LATE", "report", true);
	ASSERT_EQ(0, mark_seal(0));
	EXPECT_TRUE(can_allocate(MIB(4)));
	EXPECT_EQ(1, stats().late_allocations);
}

static void allocate_under_abort(void)
{
	setenv("MARK_LATE", "abort", true);
	mark_seal(0);
	can_allocate(24);
}

TEST(abort_says_why)
{
	EXPECT_TRUE(aborts_with(allocate_under_abort,
				"allocation of 24 bytes after the seal"));
}

static void exit_by_allocation(void)
{
	_exit(can_allocate(MIB(8)) ? 42 : 1);
}

static int status_after_exit(unsigned int flags, bool handler_first)
{
	pid_t child = fork();

	if (child)
		return wait_for(child);
	if (handler_first)
		atexit(exit_by_allocation);
	if (mark_seal(flags))
		_exit(2);
	if (!handler_first)
		atexit(exit_by_allocation);
	exit(0);
}

TEST(the_seal_lifts_for_exit_handlers)
{
	EXPECT_EQ(42, status_after_exit(0, true));
	EXPECT_EQ(42, status_after_exit(0, false));
	EXPECT_EQ(42, status_after_exit(MARK_SEAL_REUSE, true));
}

TEST(a_child_starts_unsealed_and_can_seal)
{
	pid_t child;

	ASSERT_EQ(0, mark_seal(0));
	child = fork();
	if (!child)
		_exit(stats().sealed || !can_allocate(1) || mark_seal(0) ||
		      can_allocate(1));
	EXPECT_EQ(0, wait_for(child));
	EXPECT_FALSE(can_allocate(1));
}

static void *try_allocating(void *unused)
{
	return can_allocate(1) ? &step : NULL;
}

static void raise_in_scope(void *unused)
{
	MARK_NO_ALLOC_SCOPE;

	allocate_or_raise(NULL);
}

TEST(a_scope_nests_and_binds_one_thread)
{
	pthread_t thread;
	void *served;

	{
		MARK_NO_ALLOC_SCOPE;

		{
			MARK_NO_ALLOC_SCOPE;
		}
		EXPECT_FALSE(can_allocate(1));
		ASSERT_EQ(0,
			  pthread_create(&thread, NULL, try_allocating, NULL));
		pthread_join(thread, &served);
		EXPECT_NE(NULL, served);
	}
	EXPECT_TRUE(can_allocate(1));
}

TEST(a_raise_ends_a_scope_that_reuse_does_not_soften)
{
	struct mark_occurrence raised;

	ASSERT_EQ(0, mark_seal(MARK_SEAL_REUSE));
	EXPECT_TRUE(mark_call_guarded(raise_in_scope, NULL, &raised));
	EXPECT_TRUE(can_allocate(1));
}

TEST_HARNESS_MAIN
