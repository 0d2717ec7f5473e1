// SPDX-License-Identifier: GPL-2.0-only
/*
 * Limits that need many objects or huge pages to reach.
 * Runs on: 6.12
 */
#include "../../module/limits.h"
#include "abi.h"
#include "kselftest_harness.h"

TEST(pools_of_one_user_are_bounded)
{
	char *last = NULL, *pool;
	int count = 0;

	ASSERT_EQ(0, become_user(TEST_UID, RLIM_INFINITY));
	while (count <= MARKPOOL_USER_POOLS_MAX &&
	       (pool = pool_mapped(PAGES(1), 0))) {
		last = pool;
		count++;
	}
	EXPECT_EQ(MARKPOOL_USER_POOLS_MAX, count);
	EXPECT_EQ(-ENOSPC, CALL(-1, CREATE, create, .bytes = PAGES(1)));
	ASSERT_EQ(0, munmap(last, PAGES(1)));
	EXPECT_NE(NULL, pool_mapped(PAGES(1), 0));
}

TEST(one_page_of_a_huge_page_costs_all_of_it)
{
	size_t huge = read_field(
		"/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "");
	char *start = map_private(2 * huge);
	struct markpool_seal_process request = seal_request();
	char *page = start + (-(uintptr_t)start & (huge - 1));

	ASSERT_EQ(0, madvise(page, huge, MADV_HUGEPAGE));
	page[0] = 1;
	ASSERT_EQ(frame_of(page) + 1, frame_of(page + PAGES(1)));
	ASSERT_EQ(0, mprotect(start, 2 * huge, PROT_NONE));
	ASSERT_EQ(0, mprotect(page, PAGES(1), READ_WRITE));

	ASSERT_EQ(0, become_user(TEST_UID, RLIM_INFINITY));
	ASSERT_EQ(0, abi_call(-1, MARKPOOL_IOC_SEAL_PROCESS, &request));
	EXPECT_EQ(request.out_pinned_bytes + huge - PAGES(1),
		  request.out_memlock_needed);
}

TEST(seal_of_more_than_the_machine_has_is_refused)
{
	ASSERT_NE(MAP_FAILED,
		  mmap(NULL, MIB(256 << 10), READ_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	EXPECT_EQ(-ENOMEM, process_seal());
	EXPECT_EQ(0, info_of(NULL).out_pinned_bytes);
}

TEST_HARNESS_MAIN
