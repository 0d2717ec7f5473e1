// SPDX-License-Identifier: GPL-2.0-only
/*
 * Attaching to another process, and sealing it from outside.
 * Runs on: 6.1 6.12 debug
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "abi.h"
#include "kselftest_harness.h"

#define SIZE PAGES(16)

static char *data;

/* Returns once the child has stopped. When it is resumed, it calls @then. */
static pid_t start_child(int (*then)(void))
{
	pid_t child;

	data = map_private(SIZE);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		_exit(then());
	}
	return wait_stopped(child) ? child : -1;
}

static bool step(pid_t child)
{
	return !kill(child, SIGCONT) && wait_stopped(child);
}

static int faults_on_data(void)
{
	long before = thread_faults();

	for (size_t at = 0; at < SIZE; at += PAGES(1))
		__atomic_store_n(data + at, 1, __ATOMIC_RELAXED);
	return thread_faults() - before;
}

static int exec_and_stop(void)
{
	return execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL);
}

static int attach_with(pid_t pid, int proof)
{
	return CALL(-1, ATTACH, attach, .pid = pid, .mem_fd = proof);
}

static int seal(int target)
{
	return CALL(target, SEAL_PROCESS, seal_process);
}

static long pinned_kib(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return read_field(path, "VmPin:");
}

TEST(only_its_own_writable_mem_file_is_proof)
{
	pid_t child = start_child(exec_and_stop);
	int proof = open_proc(child, "mem", O_RDWR), target;

	EXPECT_EQ(-EPERM,
		  attach_with(child, open_proc(getpid(), "mem", O_RDWR)));
	EXPECT_EQ(-EPERM,
		  attach_with(child, open_proc(child, "mem", O_RDONLY)));
	/* This one holds the same address space, for a lesser right. */
	EXPECT_EQ(-EPERM,
		  attach_with(child, open_proc(child, "environ", O_RDWR)));
	EXPECT_EQ(-EPERM,
		  attach_with(child, open("/tmp/mem", O_RDWR | O_CREAT, 0600)));
	unlink("/tmp/mem");
	EXPECT_EQ(-EBADF, attach_with(child, open_proc(child, "mem", O_PATH)));
	EXPECT_EQ(-EBADF, attach_with(child, -1));
	EXPECT_EQ(-ESRCH, attach_with(INT32_MAX, proof));

	target = attach_with(child, proof);
	ASSERT_LE(0, target);
	EXPECT_EQ(FD_CLOEXEC, fcntl(target, F_GETFD));
	EXPECT_EQ(-ENOTTY, CALL(target, INFO, info));
	EXPECT_EQ(-ENOTTY,
		  CALL(target, ATTACH, attach, .pid = child, .mem_fd = proof));

	ASSERT_TRUE(step(child));
	EXPECT_EQ(-EPERM, attach_with(child, proof));
	EXPECT_EQ(-ESRCH, seal(target));
	EXPECT_EQ(0, resume(child));
	EXPECT_EQ(-ESRCH, seal(target));
	EXPECT_EQ(0, sysfs_count());
}

TEST(ordinary_user_seals_a_child_and_pays_for_it)
{
	struct markpool_seal_process request = seal_request();
	pid_t child;
	int target;

	ASSERT_EQ(0, become_user(TEST_UID, 0));
	child = start_child(faults_on_data);
	target = attach_to(child);
	ASSERT_LE(0, target);
	ASSERT_EQ(-EDQUOT,
		  abi_call(target, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(0, sysfs_count());

	ASSERT_EQ(0, set_memlock(request.out_memlock_needed));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_SEAL_PROCESS,
				      &request));
	EXPECT_GT(MIB(1), request.out_stack_bytes);
	EXPECT_EQ(request.out_pinned_bytes >> 10, pinned_kib(child));
	EXPECT_EQ(request.out_pinned_bytes, charged_bytes());
	EXPECT_EQ(0, pinned_kib(getpid()));
	EXPECT_EQ(1, sysfs_count());
	EXPECT_EQ(0, resume(child));

	close(target);
	EXPECT_EQ(0, sysfs_count());
	EXPECT_EQ(0, charged_bytes());
}

TEST(pins_end_with_the_descriptor)
{
	long pins = pinned_pages();
	pid_t child = start_child(faults_on_data);
	int target = attach_to(child);
	uint64_t id;

	ASSERT_EQ(0, CALL(-1, SEAL_PROCESS, seal_process,
			  .flags = MARKPOOL_SEAL_PROCESS_DRY_RUN));
	id = info_of(NULL).out_process_id + 1;
	ASSERT_EQ(0, seal(target));
	EXPECT_EQ(child, atoi(sysfs_text(id, "pid")));
	EXPECT_STREQ("1", sysfs_text(id, "sealed"));
	EXPECT_EQ(pinned_kib(child) << 10,
		  atol(sysfs_text(id, "pinned_bytes")));

	close(target);
	EXPECT_STREQ("ENOENT", sysfs_text(id, "pid"));
	EXPECT_EQ(0, pinned_kib(child));
	EXPECT_EQ(pins, pinned_pages());
	EXPECT_EQ(0, resume(child));
}

static int make_pool_and_stop(void)
{
	if (!pool_committed(SIZE, 0) || raise(SIGSTOP))
		return 1;
	return info_of(NULL).out_state != MARKPOOL_STATE_PROCESS_SEALED;
}

TEST(live_process_takes_the_seal_over)
{
	struct markpool_seal_process request = seal_request();
	pid_t child = start_child(make_pool_and_stop);
	int target = attach_to(child);

	ASSERT_EQ(0, seal(target));
	ASSERT_TRUE(step(child));
	EXPECT_EQ(2, sysfs_count());
	ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(1, sysfs_count());
	EXPECT_EQ(SIZE, request.out_pool_bytes);
	close(target);
	EXPECT_EQ((request.out_pinned_bytes + SIZE) >> 10, pinned_kib(child));
	EXPECT_EQ(0, resume(child));
	EXPECT_EQ(0, sysfs_count());
}

static int seal_without(int target, const struct markpool_extent *ranges,
			uint32_t count)
{
	return CALL(target, SEAL_PROCESS, seal_process,
		    .excluded = (uintptr_t)ranges, .nr_excluded = count);
}

#define WITHOUT(count, ...) \
	seal_without(target, (struct markpool_extent[]){ __VA_ARGS__ }, count)

TEST(ranges_are_left_out)
{
	pid_t child = start_child(faults_on_data);
	const uintptr_t start = (uintptr_t)data;
	const struct markpool_extent ranges[] = {
		{ start + PAGES(1), PAGES(2) },
		{ start + PAGES(8), PAGES(3) },
	};
	struct markpool_seal_process request = seal_request();
	int target = attach_to(child), found = 0;
	struct markpool_gap gaps[64];

	EXPECT_EQ(-EINVAL, WITHOUT(2, ranges[1], ranges[0]));
	EXPECT_EQ(-EINVAL, WITHOUT(1, { start + 1, PAGES(1) }));
	EXPECT_EQ(-EINVAL, WITHOUT(1, { start, 0 }));
	EXPECT_EQ(-EOVERFLOW, WITHOUT(1, { -PAGES(1), PAGES(2) }));
	EXPECT_EQ(-EINVAL, seal_without(target, ranges, UINT32_MAX));
	EXPECT_EQ(-EFAULT, seal_without(target, NULL, 1));
	EXPECT_EQ(-EOPNOTSUPP,
		  CALL(target, SEAL_PROCESS, seal_process, .reserved = 1));

	request.excluded = (uintptr_t)ranges;
	request.nr_excluded = ARRAY_SIZE(ranges);
	request.gaps = (uintptr_t)gaps;
	request.max_gaps = ARRAY_SIZE(gaps);
	ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_SEAL_PROCESS, &request));
	ASSERT_GE(ARRAY_SIZE(gaps), request.out_nr_gaps);
	for (uint32_t i = 0; i < request.out_nr_gaps; i++) {
		if (gaps[i].reason != MARKPOOL_GAP_EXCLUDED)
			continue;
		ASSERT_GT(2, found);
		EXPECT_EQ(ranges[found].address, gaps[i].address);
		EXPECT_EQ(ranges[found++].bytes, gaps[i].bytes);
	}
	EXPECT_EQ(2, found);
	EXPECT_EQ(5, resume(child));
}

static __attribute__((noipa)) void use_deep_stack(void)
{
	char deep[1 << 20];

	touch_pages(deep, PAGES(4));
}

static void *stop_above_used_stack(void *unused)
{
	use_deep_stack();
	raise(SIGSTOP);
	return NULL;
}

static int run_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, stop_above_used_stack, NULL) ?:
		       pthread_join(thread, NULL);
}

TEST(deep_stack_is_held_only_where_it_was_used)
{
	struct markpool_seal_process request = { .size = sizeof(request) };
	pid_t child = start_child(run_thread);
	int target = attach_to(child);
	uint64_t main_stack;

	ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_SEAL_PROCESS, &request));
	main_stack = request.out_stack_pinned_bytes;
	ASSERT_TRUE(step(child));
	ASSERT_EQ(0, abi_call(target, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(2, request.out_nr_stacks);
	EXPECT_LE(main_stack + PAGES(5), request.out_stack_pinned_bytes);
	EXPECT_GT(request.out_stack_bytes / 2, request.out_stack_pinned_bytes);
	EXPECT_EQ(0, resume(child));
}

TEST_HARNESS_MAIN
