// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pool from CREATE to munmap(), and through fork().
 * Runs on: 6.1 6.12 debug
 */
#include <signal.h>

#include "abi.h"
#include "kselftest_harness.h"

#define SIZE PAGES(32)

static long map_result(int fd, size_t bytes, int flags, off_t offset)
{
	void *pool = mmap(NULL, bytes, READ_WRITE, flags, fd, offset);

	return pool == MAP_FAILED ? -errno : 0;
}

TEST(create_refuses_wrong_values)
{
	struct markpool_create unended = { .size = sizeof(unended),
					   .bytes = SIZE };
	int fd = abi_open();

	memset(unended.name, 'x', sizeof(unended.name));
	EXPECT_EQ(-EINVAL, abi_call(fd, MARKPOOL_IOC_CREATE, &unended));
	EXPECT_EQ(-EINVAL, CALL(fd, CREATE, create, .bytes = SIZE + 1));
	EXPECT_EQ(-EINVAL, CALL(fd, CREATE, create, .bytes = UINT64_MAX));
	EXPECT_EQ(-EINVAL,
		  CALL(fd, CREATE, create, .bytes = SIZE, .header_bytes = 1));
	EXPECT_EQ(-EINVAL, CALL(fd, CREATE, create, .bytes = SIZE,
				.header_bytes = 2 * SIZE));
	EXPECT_EQ(-ENOMEM, CALL(fd, CREATE, create, .bytes = 1ULL << 46));
	EXPECT_EQ(-ENOMEM, CALL(fd, CREATE, create, .bytes = -PAGES(1)));
	EXPECT_EQ(0, sysfs_count());

	EXPECT_EQ(0, CALL(fd, CREATE, create, .bytes = SIZE));
	EXPECT_EQ(-EBUSY, CALL(fd, CREATE, create, .bytes = SIZE));
}

TEST(pool_is_mapped_whole_private_and_once)
{
	int fd = abi_open();
	char *pool;

	EXPECT_EQ(-ENXIO, map_result(fd, SIZE, MAP_PRIVATE, 0));
	ASSERT_EQ(0, CALL(fd, CREATE, create, .bytes = SIZE));
	EXPECT_EQ(-EINVAL, map_result(fd, SIZE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map_result(fd, SIZE / 2, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map_result(fd, SIZE * 2, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map_result(fd, SIZE, MAP_PRIVATE, PAGES(1)));
	EXPECT_EQ(-EINVAL, map_result(fd, SIZE, MAP_PRIVATE, SIZE));

	pool = pool_map(fd, SIZE, NULL);
	ASSERT_NE(NULL, pool);
	EXPECT_EQ(-EBUSY, map_result(fd, SIZE, MAP_PRIVATE, 0));
	ASSERT_EQ(0, munmap(pool, SIZE));
	EXPECT_EQ(-EBUSY, map_result(fd, SIZE, MAP_PRIVATE, 0));
	EXPECT_EQ(MAP_FAILED, mmap(pool, SIZE, READ_WRITE,
				   MAP_PRIVATE | MAP_FIXED, fd, SIZE));
}

TEST(commit_needs_a_whole_writable_pool)
{
	char *pool = pool_mapped(SIZE, 0), *broken = pool_mapped(SIZE, 0);

	ASSERT_TRUE(pool && broken);
	EXPECT_EQ(-ENOENT, pool_commit(map_private(SIZE)));
	EXPECT_EQ(-ENOENT, pool_commit(anchor_page()));
	EXPECT_EQ(-ENOENT, CALL(-1, COMMIT, commit, .address = UINT64_MAX));
	EXPECT_EQ(-ENOENT, CALL(-1, INFO, info, .address = (uintptr_t)&pool));

	ASSERT_EQ(0, munmap(broken + SIZE / 2, PAGES(1)));
	EXPECT_EQ(-EFAULT, pool_commit(broken));
	ASSERT_EQ(0, mprotect(pool + SIZE / 2, PAGES(1), PROT_READ));
	EXPECT_EQ(-EFAULT, pool_commit(pool));
	EXPECT_EQ(0, info_of(NULL).out_pinned_bytes);

	ASSERT_EQ(0, mprotect(pool, SIZE, READ_WRITE));
	EXPECT_EQ(0, pool_commit(pool + SIZE - 1));
	EXPECT_EQ(-EBUSY, pool_commit(pool));
}

TEST(committed_pool_is_zeroed_pinned_and_never_faults)
{
	long pins = pinned_pages(), faults;
	char *pool = pool_mapped(SIZE, 0);
	struct markpool_info info;

	/* Pages that were read or written first are no different. */
	ASSERT_NE(NULL, pool);
	EXPECT_EQ(0, pool[0]);
	pool[PAGES(1)] = 'x';
	touch_pages(pool + PAGES(2), PAGES(1));
	ASSERT_EQ(0, pool_commit(pool));

	faults = thread_faults();
	touch_pages(pool, SIZE);
	EXPECT_EQ(faults, thread_faults());
	EXPECT_EQ('x', pool[PAGES(1)]);
	pool[PAGES(1)] = 0;
	EXPECT_EQ(0, memcmp(pool, map_private(SIZE), SIZE));

	info = info_of(pool + 12345);
	EXPECT_EQ(MARKPOOL_STATE_COMMITTED, info.out_state);
	EXPECT_EQ((uintptr_t)pool, info.out_pool_address);
	EXPECT_EQ(SIZE, info.out_pool_bytes);
	EXPECT_EQ(SIZE, info.out_pool_pinned_bytes);
	EXPECT_EQ(SIZE, info.out_pinned_bytes);
	EXPECT_EQ(SIZE >> 10, read_field("/proc/self/status", "VmPin:"));
	EXPECT_EQ(pins + 32, pinned_pages());

	ASSERT_EQ(0, munmap(pool, SIZE));
	EXPECT_EQ(pins, pinned_pages());
	EXPECT_EQ(0, read_field("/proc/self/status", "VmPin:"));
	EXPECT_EQ(0, read_field("/proc/self/status", "VmLck:"));
}

TEST(pool_lasts_until_its_last_piece_goes)
{
	char *pool = pool_committed(SIZE, 0);

	ASSERT_NE(NULL, pool);
	ASSERT_EQ(0, mprotect(pool + PAGES(1), PAGES(1), PROT_NONE));
	ASSERT_EQ(0, madvise(pool + PAGES(3), PAGES(1), MADV_DONTDUMP));
	ASSERT_EQ(0, munmap(pool, SIZE - PAGES(1)));
	EXPECT_EQ(SIZE, info_of(pool + SIZE - 1).out_pinned_bytes);
	ASSERT_EQ(0, munmap(pool + SIZE - PAGES(1), PAGES(1)));
	EXPECT_EQ(0, info_of(NULL).out_pinned_bytes);
}

TEST(pool_cannot_be_discarded_moved_or_grown)
{
	char *room = map_private(2 * SIZE), *pool;
	int fd = abi_open();

	ASSERT_EQ(0, CALL(fd, CREATE, create, .bytes = SIZE));
	pool = pool_map(fd, SIZE, room);
	ASSERT_EQ(0, pool_commit(pool));
	pool[0] = 'x';

	EXPECT_EQ(-EINVAL, result(madvise(pool, SIZE, MADV_DONTNEED)));
	EXPECT_EQ(-EINVAL, result(madvise(pool, SIZE, MADV_FREE)));
	EXPECT_EQ(-EINVAL, result(madvise(pool, SIZE, MADV_PAGEOUT)));
	EXPECT_EQ(MAP_FAILED, mremap(pool, SIZE, 2 * SIZE, MREMAP_MAYMOVE));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ('x', pool[0]);

	/* Growth in place is not put to a driver, but it gets no pages. */
	ASSERT_EQ(0, munmap(room + SIZE, SIZE));
	ASSERT_EQ(pool, mremap(pool, SIZE, 2 * SIZE, 0));
	EXPECT_EQ(SIGBUS, try_write(pool + SIZE, 1));
	EXPECT_EQ(SIZE, info_of(pool).out_pool_pinned_bytes);
}

TEST(child_gets_a_copy_and_the_parent_no_faults)
{
	char *pool = pool_committed(SIZE, 0), *expected = map_private(SIZE);
	struct markpool_info before;
	long faults;
	pid_t child;

	ASSERT_NE(NULL, pool);
	for (size_t i = 0; i < SIZE; i += 64)
		expected[i] = i / PAGES(1) + i / 64;
	memcpy(pool, expected, SIZE);
	before = info_of(pool);

	child = fork();
	if (!child) {
		raise(SIGSTOP);
		EXPECT_EQ(0, memcmp(expected, pool, SIZE));
		EXPECT_EQ(MARKPOOL_STATE_INHERITED, info_of(pool).out_state);
		EXPECT_EQ(0, info_of(pool).out_process_id);
		EXPECT_EQ(-EPERM, pool_commit(pool));
		memset(pool, 0xff, SIZE);
		EXPECT_EQ(0, madvise(pool, SIZE, MADV_DONTNEED));
		EXPECT_EQ(0, pool[0]);
		EXPECT_NE(NULL, pool_committed(SIZE, 0));
		EXPECT_EQ(0, munmap(pool, SIZE));
		_exit(_metadata->exit_code);
	}
	ASSERT_TRUE(wait_stopped(child));
	touch_pages(pool, PAGES(1));
	faults = thread_faults();
	touch_pages(pool, SIZE);
	EXPECT_EQ(faults, thread_faults());

	EXPECT_EQ(0, resume(child));
	EXPECT_EQ(0, memcmp(expected, pool, SIZE));
	EXPECT_EQ(before.out_pinned_bytes, info_of(pool).out_pinned_bytes);
}

TEST(child_does_not_keep_the_parents_pins)
{
	long pins = pinned_pages();
	int fd = abi_open();
	char *pool;
	pid_t child;

	ASSERT_EQ(0, CALL(fd, CREATE, create, .bytes = SIZE));
	pool = pool_map(fd, SIZE, NULL);
	ASSERT_EQ(0, pool_commit(pool));
	pool[0] = 'x';
	child = fork();
	if (!child) {
		raise(SIGSTOP);
		_exit(pool[0]);
	}
	ASSERT_TRUE(wait_stopped(child));
	ASSERT_EQ(0, munmap(pool, SIZE));
	EXPECT_EQ(pins, pinned_pages());
	EXPECT_EQ('x', resume(child));
}

TEST(passed_descriptor_gives_no_hold_on_its_opener)
{
	int fd = abi_open();
	pid_t child;

	ASSERT_EQ(0, CALL(fd, CREATE, create, .bytes = SIZE));
	child = fork();
	if (!child) {
		EXPECT_EQ(-EPERM, map_result(fd, SIZE, MAP_PRIVATE, 0));
		EXPECT_EQ(0, CALL(fd, SEAL_PROCESS, seal_process));
		EXPECT_EQ(MARKPOOL_STATE_PROCESS_SEALED,
			  info_of(NULL).out_state);
		_exit(_metadata->exit_code);
	}
	EXPECT_EQ(0, wait_for(child));
	EXPECT_EQ(0, info_of(NULL).out_state);
	EXPECT_EQ(0, map_result(fd, SIZE, MAP_PRIVATE, 0));
}

TEST(pool_outlives_an_unmapped_anchor)
{
	char *pool = pool_committed(SIZE, 0);
	uint64_t id = info_of(NULL).out_process_id;

	ASSERT_EQ(0, process_seal());
	ASSERT_EQ(0, munmap(anchor_page(), PAGES(1)));
	EXPECT_EQ(0, info_of(NULL).out_process_id);
	EXPECT_EQ(SIZE >> 10, read_field("/proc/self/status", "VmPin:"));
	EXPECT_EQ(0, pool_seal(pool, MARKPOOL_SEAL_ALLOC, 0, PAGES(1)));

	ASSERT_NE(NULL, pool_committed(SIZE, 0));
	EXPECT_LT(id, info_of(NULL).out_process_id);
	ASSERT_EQ(0, munmap(pool, SIZE));
	EXPECT_EQ(1, sysfs_count());
}

TEST_HARNESS_MAIN
