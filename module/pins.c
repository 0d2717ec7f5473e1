// SPDX-License-Identifier: GPL-2.0-only
/* A set of long-term pins on a process's pages. */
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "compat.h"
#include "limits.h"
#include "pace.h"
#include "pins.h"

/* Consecutive pages from @address. One that was dropped is NULL. */
struct pin_batch {
	struct list_head node;
	unsigned long address;
	unsigned long nr_pages;
	struct page *pages[];
};

/* A batch fits in a page, so no set needs a large allocation. */
#define PIN_BATCH_MAX \
	((PAGE_SIZE - sizeof(struct pin_batch)) / sizeof(struct page *))

void markpool_pins_init(struct markpool_pins *pins)
{
	*pins = (struct markpool_pins){};
	INIT_LIST_HEAD(&pins->batches);
}

static void pins_weigh(struct markpool_pins *pins, struct page *page)
{
	struct folio *folio = page_folio(page);

	if (folio == pins->last_large)
		return;
	if (folio_test_large(folio))
		pins->last_large = folio;
	pins->weight += folio_nr_pages(folio);
}

/* As pin_user_pages_fast(), which serves the caller's own address space alone. */
static int pin_remote(struct mm_struct *mm, unsigned long start, int nr_pages,
		      unsigned int flags, struct page **pages)
{
	int done = 0;

	while (done < nr_pages) {
		int locked = 1;
		long more;

		markpool_pace(done);
		if (mmap_read_lock_killable(mm))
			return done ?: -EINTR;
		more = pin_user_pages_remote(mm, start + done * PAGE_SIZE,
					     min(nr_pages - done,
						 MARKPOOL_PAGES_PER_LOCK),
					     flags, pages + done, &locked);
		if (locked)
			mmap_read_unlock(mm);
		if (more <= 0)
			return done ?: more;
		done += more;
	}
	return done;
}

/*
 * fork() cannot copy a pinned page that one PMD entry maps. It splits the entry
 * first, and a thread that touches the page just then waits for the whole fork.
 * So split it now. hugetlb pages cannot be split, and fork() copies them whole.
 */
static int split_huge_mappings(struct mm_struct *mm,
			       const struct pin_batch *batch)
{
	for (unsigned long i = 0; i < batch->nr_pages; i++) {
		unsigned long address = batch->address + i * PAGE_SIZE;
		struct folio *folio = page_folio(batch->pages[i]);
		struct page *page;
		long found;

		if ((i && !IS_ALIGNED(address, PMD_SIZE)) ||
		    folio_size(folio) < PMD_SIZE || folio_test_hugetlb(folio))
			continue;
		if (mmap_read_lock_killable(mm))
			return -EINTR;
		found = get_user_pages_remote(mm, address, 1,
					      FOLL_SPLIT_PMD | FOLL_FORCE,
					      &page, NULL);
		mmap_read_unlock(mm);
		if (found == 1)
			put_page(page);
		else if (found == -ENOMEM || found == -EINTR)
			return found;
	}
	return 0;
}

/*
 * Whether a read of @address would not fault. @mm must have a user. It sleeps,
 * and may take mmap_lock.
 */
bool markpool_page_is_resident(struct mm_struct *mm, unsigned long address)
{
	struct page *page;
	long found;

	if (mm == current->mm) {
		found = get_user_pages_fast_only(address, 1, 0, &page);
	} else {
		if (mmap_read_lock_killable(mm))
			return false;
		found = get_user_pages_remote(mm, address, 1, FOLL_NOFAULT,
					      &page, NULL);
		mmap_read_unlock(mm);
	}
	if (found != 1)
		return false;
	put_page(page);
	return true;
}

/**
 * markpool_pins_add() - Fault in and pin the first pages of a private range
 * @pins: The set.
 * @mm: An address space that has a user, and is the same for the whole set.
 * @start: The start of the range.
 * @end: Its end, at least a page on.
 * @read_only: Whether ordinary stores cannot write to it.
 *
 * The pin is always for writing, which gives the process an anonymous page of
 * its own: compaction unmaps a file's page even while that is pinned, and
 * fork() leaves the parent's mapping alone only for a pinned anonymous one.
 *
 * Context: Sleeps, and takes mmap_lock.
 * Return: How many bytes from @start are now pinned, at least a page; -ENOMEM;
 * -EINTR; or -EFAULT if the page at @start cannot be pinned.
 */
long markpool_pins_add(struct markpool_pins *pins, struct mm_struct *mm,
		       unsigned long start, unsigned long end, bool read_only)
{
	unsigned int flags = FOLL_WRITE | FOLL_LONGTERM;
	int nr_pages =
		min_t(unsigned long, PHYS_PFN(end - start), PIN_BATCH_MAX);
	struct pin_batch *batch;

	if (read_only)
		flags |= FOLL_FORCE;

	batch = kmalloc(struct_size(batch, pages, nr_pages),
			GFP_KERNEL_ACCOUNT);
	if (!batch)
		return -ENOMEM;

	if (mm == current->mm)
		nr_pages = pin_user_pages_fast(start, nr_pages, flags,
					       batch->pages);
	else
		nr_pages = pin_remote(mm, start, nr_pages, flags, batch->pages);
	if (nr_pages <= 0) {
		kfree(batch);
		if (nr_pages == -ENOMEM || nr_pages == -EINTR)
			return nr_pages;
		return -EFAULT;
	}

	batch->address = start;
	batch->nr_pages = nr_pages;
	list_add_tail(&batch->node, &pins->batches);
	pins->nr_pages += nr_pages;
	for (int i = 0; i < nr_pages; i++)
		pins_weigh(pins, batch->pages[i]);
	cond_resched();
	return split_huge_mappings(mm, batch) ?: (long)nr_pages << PAGE_SHIFT;
}

/**
 * markpool_pins_drop() - Unpin the pages of a range
 * @pins: A set without large folios.
 * @start: The start of the range, which may hold pages that are not in the set.
 * @end: Its end.
 *
 * Context: Sleeps.
 */
void markpool_pins_drop(struct markpool_pins *pins, unsigned long start,
			unsigned long end)
{
	struct pin_batch *batch;

	list_for_each_entry(batch, &pins->batches, node) {
		unsigned long address = max(start, batch->address);
		unsigned long i = PHYS_PFN(address - batch->address);

		for (; i < batch->nr_pages && address < end; i++) {
			address += PAGE_SIZE;
			if (!batch->pages[i])
				continue;
			/* The module never writes, so nothing needs dirtying. */
			unpin_user_page(batch->pages[i]);
			batch->pages[i] = NULL;
			pins->nr_pages--;
			pins->weight--;
			cond_resched();
		}
		cond_resched();
	}
}

/* Clears @to, and moves all of @from into it. It sleeps. */
void markpool_pins_move(struct markpool_pins *to, struct markpool_pins *from)
{
	markpool_pins_clear(to);
	list_splice(&from->batches, &to->batches);
	to->nr_pages = from->nr_pages;
	to->weight = from->weight;
	markpool_pins_init(from);
}

/* Unpins everything in the set. It sleeps, and any task may call it. */
void markpool_pins_clear(struct markpool_pins *pins)
{
	struct pin_batch *batch, *next;

	markpool_pins_drop(pins, 0, ULONG_MAX);
	list_for_each_entry_safe(batch, next, &pins->batches, node) {
		kfree(batch);
		cond_resched();
	}
	markpool_pins_init(pins);
}
