// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two seals of a pool.
 * Runs on: 6.1 6.12 debug
 */
#include <signal.h>

#include "abi.h"
#include "kselftest_harness.h"

#define ALLOC MARKPOOL_SEAL_ALLOC
#define WRITE MARKPOOL_SEAL_WRITE
#define SIZE PAGES(32)
#define HEADER PAGES(1)

FIXTURE(seal)
{
	char *pool;
	char *contents;
};

FIXTURE_SETUP(seal)
{
	self->pool = pool_committed(SIZE, HEADER);
	ASSERT_NE(NULL, self->pool);
	self->contents = self->pool + HEADER;
	for (size_t at = 0; at < SIZE; at += PAGES(1))
		self->pool[at] = 'x';
}

FIXTURE_TEARDOWN(seal)
{
}

static int protect(char *start, size_t bytes, int protection)
{
	return result(mprotect(start, bytes, protection));
}

static int seal_write(char *pool)
{
	return protect(pool + HEADER, SIZE - HEADER, PROT_READ) ?:
		       pool_seal(pool, WRITE, 0, 0);
}

TEST_F(seal, wrong_request_changes_nothing)
{
	char *pool = self->pool;

	EXPECT_EQ(-EINVAL, pool_seal(pool, 0, HEADER, PAGES(1)));
	EXPECT_EQ(-EINVAL, pool_seal(pool, ALLOC, HEADER + 1, PAGES(1)));
	EXPECT_EQ(-EINVAL, pool_seal(pool, ALLOC, HEADER, 1));
	EXPECT_EQ(-EINVAL, pool_seal(pool, ALLOC, 0, PAGES(2)));
	EXPECT_EQ(-EINVAL, pool_seal(pool, ALLOC, HEADER, SIZE));
	EXPECT_EQ(-EOVERFLOW, pool_seal(pool, ALLOC, HEADER, -PAGES(1)));
	EXPECT_EQ(-EBUSY, pool_seal(pool, WRITE, HEADER, PAGES(1)));
	EXPECT_EQ(-ENOENT, pool_seal(&pool, ALLOC, 0, 0));
	EXPECT_EQ(-ENXIO, pool_seal(pool_mapped(SIZE, 0), ALLOC, 0, 0));

	EXPECT_EQ(0, info_of(pool).out_pool_seals);
	EXPECT_EQ(SIZE, info_of(pool).out_pool_pinned_bytes);
	EXPECT_EQ('x', self->contents[0]);
}

TEST_F(seal, mapping_that_is_not_the_pools_stops_both_seals)
{
	char *other = mmap(self->contents, PAGES(1), READ_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	ASSERT_EQ(self->contents, other);
	other[0] = 'y';
	EXPECT_EQ(-EFAULT, pool_seal(self->pool, ALLOC, HEADER, PAGES(2)));
	EXPECT_EQ('y', other[0]);
	EXPECT_EQ(-EFAULT, seal_write(self->pool));
}

TEST_F(seal, trimmed_pages_are_freed_and_raise_sigbus)
{
	long resident = read_field("/proc/self/smaps_rollup", "Locked:");
	size_t bytes = PAGES(20);
	long pins = pinned_pages();
	char byte;

	/* Twice, as the same request again is no error. */
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, pool_seal(self->pool, ALLOC, HEADER, bytes));
		EXPECT_EQ(ALLOC, info_of(self->pool).out_pool_seals);
		EXPECT_EQ(SIZE - bytes, info_of(self->pool).out_pinned_bytes);
		EXPECT_EQ(pins - 20, pinned_pages());
	}
	EXPECT_EQ(resident - (bytes >> 10),
		  read_field("/proc/self/smaps_rollup", "Locked:"));
	EXPECT_EQ(SIGBUS, try_read(self->contents, &byte));
	EXPECT_EQ(SIGBUS, try_write(self->contents + bytes - 1, 1));
	EXPECT_EQ(0, try_write(self->contents - 1, 1));
	EXPECT_EQ('x', self->contents[bytes]);
	EXPECT_EQ(0, mlockall(MCL_CURRENT | MCL_ONFAULT));
}

TEST(pool_that_is_trimmed_to_nothing_is_still_a_pool)
{
	char *pool = pool_committed(SIZE, 0);

	ASSERT_EQ(0, pool_seal(pool, ALLOC, 0, SIZE));
	EXPECT_EQ(0, pool_seal(pool, WRITE, 0, 0));
	EXPECT_EQ(ALLOC | WRITE, info_of(pool).out_pool_seals);
	EXPECT_EQ(0, info_of(pool).out_pinned_bytes);
}

TEST(trim_works_under_mlockall_at_the_limit)
{
	char *pool;

	ASSERT_EQ(0, become_user(TEST_UID, SIZE + PAGES(8)));
	ASSERT_EQ(0, mlockall(MCL_FUTURE));
	pool = pool_committed(SIZE, 0);
	ASSERT_NE(NULL, pool);
	EXPECT_EQ(0, pool_seal(pool, ALLOC, HEADER, SIZE - HEADER));
	EXPECT_EQ(HEADER, info_of(pool).out_pinned_bytes);
	EXPECT_EQ(SIGBUS, try_write(pool + SIZE - 1, 1));
}

TEST_F(seal, write_seal_cannot_be_undone)
{
	char *last = self->pool + SIZE - PAGES(1);

	ASSERT_EQ(0, seal_write(self->pool));
	EXPECT_EQ(ALLOC | WRITE, info_of(self->pool).out_pool_seals);
	EXPECT_EQ(SIGSEGV, try_write(self->contents, 1));
	EXPECT_EQ(-EPERM, protect(self->pool, SIZE, READ_WRITE));
	EXPECT_EQ(0, protect(last, PAGES(1), PROT_NONE));
	EXPECT_EQ(-EPERM, protect(last, PAGES(1), PROT_WRITE));
	EXPECT_EQ(0, protect(last, PAGES(1), PROT_READ));
	EXPECT_EQ(-EPERM, pool_seal(self->pool, ALLOC, HEADER, PAGES(1)));
	EXPECT_EQ(-EINVAL, result(madvise(last, PAGES(1), MADV_DONTNEED)));
	EXPECT_EQ(0, pool_seal(self->pool, ALLOC, 0, 0));
	EXPECT_EQ(ALLOC | WRITE, info_of(self->pool).out_pool_seals);
	EXPECT_EQ('x', *last);
}

TEST_F(seal, header_stays_writable_and_lends_that_to_nothing)
{
	ASSERT_EQ(0, seal_write(self->pool));
	EXPECT_EQ(0, try_write(self->pool, 1));

	/* Equal protections let the kernel move the boundary between the two. */
	EXPECT_EQ(0, protect(self->pool, HEADER, PROT_NONE));
	EXPECT_EQ(0, protect(self->contents, PAGES(1), PROT_NONE));
	EXPECT_EQ(-EPERM, protect(self->contents, PAGES(1), READ_WRITE));
	EXPECT_EQ(0, protect(self->pool, HEADER, READ_WRITE));
}

TEST_F(seal, both_seals_in_one_call)
{
	char byte;

	ASSERT_EQ(0, protect(self->contents, SIZE - HEADER, PROT_READ));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, pool_seal(self->pool, WRITE, SIZE / 2, SIZE / 2));
	EXPECT_EQ(SIGBUS, try_read(self->pool + SIZE / 2, &byte));
	EXPECT_EQ(-EPERM, protect(self->contents, PAGES(1), READ_WRITE));
}

TEST_F(seal, child_inherits_the_seals_in_force)
{
	pid_t child;

	ASSERT_EQ(0, pool_seal(self->pool, ALLOC, SIZE / 2, SIZE / 2));
	ASSERT_EQ(0, seal_write(self->pool));
	child = fork();
	if (!child) {
		char byte;

		EXPECT_EQ('x', self->contents[0]);
		EXPECT_EQ(SIGBUS, try_read(self->pool + SIZE / 2, &byte));
		EXPECT_EQ(-EPERM, protect(self->contents, HEADER, READ_WRITE));
		EXPECT_EQ(ALLOC | WRITE, info_of(self->pool).out_pool_seals);
		_exit(_metadata->exit_code);
	}
	EXPECT_EQ(0, wait_for(child));
}

TEST_F(seal, parent_and_child_seal_apart)
{
	char *last = self->pool + SIZE - PAGES(1);
	pid_t child = fork();

	if (!child) {
		EXPECT_EQ(0, pool_seal(self->pool, ALLOC, HEADER, PAGES(1)));
		EXPECT_EQ(SIGBUS, try_write(self->contents, 1));
		raise(SIGSTOP);
		EXPECT_EQ('x', *last);
		EXPECT_EQ(0, protect(last, PAGES(1), READ_WRITE));
		EXPECT_EQ(0, seal_write(self->pool));
		EXPECT_EQ(-EPERM, protect(last, PAGES(1), READ_WRITE));
		_exit(_metadata->exit_code);
	}
	ASSERT_TRUE(wait_stopped(child));
	EXPECT_EQ('x', self->contents[0]);
	EXPECT_EQ(0, info_of(self->pool).out_pool_seals);
	EXPECT_EQ(SIZE, info_of(self->pool).out_pool_pinned_bytes);

	EXPECT_EQ(0, pool_seal(self->pool, ALLOC, SIZE / 2, SIZE / 2));
	EXPECT_EQ(0, seal_write(self->pool));
	EXPECT_EQ(0, resume(child));
}

TEST_HARNESS_MAIN
