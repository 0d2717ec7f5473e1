// SPDX-License-Identifier: GPL-2.0-only
/* How the process seal sorts mappings, and tells a stack from a heap. */
#include <kunit/test.h>
#include <linux/mman.h>

#include "../extents.c"
#include "../vma_snapshot.c"

#define SIZE (16 * PAGE_SIZE)
#define GUARD 0x100000000UL
#define GUARDED (GUARD + SIZE)
#define READ_ONLY (GUARDED + SIZE)
#define UNGUARDED (READ_ONLY + SIZE)
#define SHARED (UNGUARDED + SIZE)

/* This address space has no pool and no anchor. */
bool markpool_is_anchor(const struct vm_area_struct *vma)
{
	return false;
}

bool markpool_mapping_is_held(const struct vm_area_struct *vma)
{
	return false;
}

static void map(struct kunit *test, unsigned long address, int prot, int type)
{
	KUNIT_ASSERT_EQ(test,
			kunit_vm_mmap(test, NULL, address, SIZE, prot,
				      type | MAP_ANONYMOUS | MAP_FIXED, 0),
			address);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy, markpool_vma_snapshot_destroy,
			    struct markpool_vma_snapshot *);

static int snapshot_test_init(struct kunit *test)
{
	static const struct markpool_extents no_stacks;
	struct markpool_vma_snapshot *snapshot =
		kunit_kzalloc(test, sizeof(*snapshot), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, snapshot);
	map(test, GUARD, PROT_NONE, MAP_PRIVATE);
	map(test, GUARDED, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	map(test, READ_ONLY, PROT_READ, MAP_PRIVATE);
	map(test, UNGUARDED, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	map(test, SHARED, PROT_READ | PROT_WRITE, MAP_SHARED);
	KUNIT_ASSERT_EQ(test,
			markpool_vma_snapshot_create(snapshot, current->mm,
						     task_tgid(current),
						     &no_stacks, 0),
			0);
	KUNIT_ASSERT_EQ(test,
			kunit_add_action_or_reset(test, destroy, snapshot), 0);
	KUNIT_ASSERT_EQ(test, snapshot->nr_spans, 5);
	test->priv = snapshot;
	return 0;
}

static void mappings_are_sorted_by_kind(struct kunit *test)
{
	const struct markpool_vma_snapshot *snapshot = test->priv;
	const struct markpool_span *spans = snapshot->spans;

	KUNIT_EXPECT_EQ(test, spans[0].gap, MARKPOOL_GAP_NO_ACCESS);
	KUNIT_EXPECT_EQ(test, spans[1].gap, 0);
	KUNIT_EXPECT_FALSE(test, spans[1].read_only);
	KUNIT_EXPECT_TRUE(test, spans[2].read_only);
	KUNIT_EXPECT_EQ(test, spans[4].gap, MARKPOOL_GAP_SHARED);
}

static void only_a_guarded_mapping_is_a_stack(struct kunit *test)
{
	struct markpool_vma_snapshot *snapshot = test->priv;

	for (unsigned long sp = GUARD - 1; sp < SHARED + 2 * SIZE; sp += SIZE)
		snapshot_note_stack(snapshot, sp);
	for (unsigned int i = 0; i < snapshot->nr_spans; i++) {
		const struct markpool_span *span = &snapshot->spans[i];
		bool stack = span->start == GUARDED;

		KUNIT_EXPECT_EQ(test, span->stack, stack);
		KUNIT_EXPECT_EQ(test, span->needed_from,
				stack ? span->end - PAGE_SIZE : span->start);
	}
}

static void lowest_thread_decides_within_the_mapping(struct kunit *test)
{
	struct markpool_vma_snapshot *snapshot = test->priv;
	const struct markpool_span *span = &snapshot->spans[1];

	snapshot->depth = 2 * PAGE_SIZE;
	snapshot_note_stack(snapshot, GUARDED + 8 * PAGE_SIZE + 1);
	snapshot_note_stack(snapshot, GUARDED + 12 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, span->needed_from, GUARDED + 6 * PAGE_SIZE);
	snapshot->depth = U64_MAX;
	snapshot_note_stack(snapshot, GUARDED + 12 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, span->needed_from, GUARDED);
}

static struct kunit_case snapshot_cases[] = {
	KUNIT_CASE(mappings_are_sorted_by_kind),
	KUNIT_CASE(only_a_guarded_mapping_is_a_stack),
	KUNIT_CASE(lowest_thread_decides_within_the_mapping),
	{}
};

static struct kunit_suite snapshot_suite = {
	.name = "markpool_vma_snapshot",
	.init = snapshot_test_init,
	.test_cases = snapshot_cases,
};

kunit_test_suite(snapshot_suite);

MODULE_DESCRIPTION("KUnit tests for markpool's snapshot of mappings");
MODULE_LICENSE("GPL");
