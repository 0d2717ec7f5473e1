// SPDX-License-Identifier: GPL-2.0-only
/* Sets of pins, on anonymous memory. */
#include <kunit/test.h>
#include <linux/mman.h>

#include "../pins.c"

#define NR_PAGES (PIN_BATCH_MAX + 10)

struct fixture {
	struct markpool_pins pins;
	unsigned long start;
};

static int pins_test_init(struct kunit *test)
{
	struct fixture *fixture =
		kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	fixture->start = kunit_vm_mmap(test, NULL, 0, NR_PAGES * PAGE_SIZE,
				       PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
				       0);
	KUNIT_ASSERT_NE(test, fixture->start, 0);
	markpool_pins_init(&fixture->pins);
	test->priv = fixture;
	return 0;
}

static unsigned long page_at(const struct fixture *fixture, unsigned long index)
{
	return fixture->start + index * PAGE_SIZE;
}

static long add(struct fixture *fixture, unsigned long first, unsigned long end)
{
	return markpool_pins_add(&fixture->pins, current->mm,
				 page_at(fixture, first), page_at(fixture, end),
				 true);
}

static bool is_pinned(const struct fixture *fixture, unsigned long index)
{
	struct page *page;
	bool pinned;

	if (get_user_pages_fast(page_at(fixture, index), 1, 0, &page) != 1)
		return false;
	pinned = folio_maybe_dma_pinned(page_folio(page));
	put_page(page);
	return pinned;
}

static void drop_spans_batches_and_may_be_repeated(struct kunit *test)
{
	const unsigned long edge = PIN_BATCH_MAX;
	struct fixture *fixture = test->priv;

	KUNIT_EXPECT_EQ(test, add(fixture, 0, NR_PAGES), edge * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, add(fixture, edge, NR_PAGES), 10 * PAGE_SIZE);
	for (int i = 0; i < 2; i++)
		markpool_pins_drop(&fixture->pins, page_at(fixture, edge - 2),
				   page_at(fixture, edge + 3));

	KUNIT_EXPECT_EQ(test, fixture->pins.nr_pages, NR_PAGES - 5);
	KUNIT_EXPECT_EQ(test, fixture->pins.weight, NR_PAGES - 5);
	for (unsigned long i = edge - 4; i < edge + 5; i++)
		KUNIT_EXPECT_EQ(test, is_pinned(fixture, i),
				i < edge - 2 || i >= edge + 3);
	markpool_pins_clear(&fixture->pins);
	KUNIT_EXPECT_FALSE(test, is_pinned(fixture, 0));
}

static void add_stops_at_what_it_cannot_pin(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	KUNIT_EXPECT_EQ(test,
			markpool_pins_add(&fixture->pins, current->mm,
					  fixture->start, page_at(fixture, 1),
					  false),
			-EFAULT);
	KUNIT_ASSERT_EQ(test, vm_munmap(page_at(fixture, 3), PAGE_SIZE), 0);
	KUNIT_EXPECT_EQ(test, add(fixture, 0, 8), 3 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, add(fixture, 3, 8), -EFAULT);
	KUNIT_EXPECT_EQ(test, fixture->pins.nr_pages, 3);
	markpool_pins_clear(&fixture->pins);
}

static void move_replaces_the_old_set(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct markpool_pins kept;

	markpool_pins_init(&kept);
	KUNIT_EXPECT_GT(test, add(fixture, 0, 2), 0);
	markpool_pins_move(&kept, &fixture->pins);
	KUNIT_EXPECT_GT(test, add(fixture, 1, 4), 0);
	markpool_pins_move(&kept, &fixture->pins);

	KUNIT_EXPECT_EQ(test, kept.nr_pages, 3);
	KUNIT_EXPECT_EQ(test, fixture->pins.nr_pages, 0);
	KUNIT_EXPECT_FALSE(test, is_pinned(fixture, 0));
	KUNIT_EXPECT_TRUE(test, is_pinned(fixture, 1));
	markpool_pins_clear(&kept);
}

static void large_folio_weighs_its_size_once(struct kunit *test)
{
	struct page *large = alloc_pages(GFP_KERNEL | __GFP_COMP, 2);
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, large);
	pins_weigh(&fixture->pins, large + 1);
	pins_weigh(&fixture->pins, ZERO_PAGE(0));
	pins_weigh(&fixture->pins, large + 3);
	KUNIT_EXPECT_EQ(test, fixture->pins.weight, 4 + 1);
	__free_pages(large, 2);
}

static struct kunit_case pins_cases[] = {
	KUNIT_CASE(drop_spans_batches_and_may_be_repeated),
	KUNIT_CASE(add_stops_at_what_it_cannot_pin),
	KUNIT_CASE(move_replaces_the_old_set),
	KUNIT_CASE(large_folio_weighs_its_size_once),
	{}
};

static struct kunit_suite pins_suite = {
	.name = "markpool_pins",
	.init = pins_test_init,
	.test_cases = pins_cases,
};

kunit_test_suite(pins_suite);

MODULE_DESCRIPTION("KUnit tests for markpool's sets of pins");
MODULE_LICENSE("GPL");
