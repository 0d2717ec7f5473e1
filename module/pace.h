/* SPDX-License-Identifier: GPL-2.0-only */
/* Taking or freeing many pages without holding up a real-time thread on the same CPU. */
#ifndef MARKPOOL_PACE_H
#define MARKPOOL_PACE_H

#include <linux/gfp.h>
#include <linux/sched.h>

/* Fewer than the page allocator gives a CPU at a time, on all but tiny zones. */
#define MARKPOOL_PACE_PAGES 32

/**
 * markpool_pace() - Give way, in a long run of pages that are allocated or freed
 * @nr_pages: How many pages the run has had so far.
 *
 * From Linux 6.7 the allocator fills and drains a CPU's list of free pages in
 * batches that grow as such a run goes on, up to some 2,000 pages, and does so
 * with interrupts off. To take a page and free it now and then ends the run.
 *
 * Context: Sleeps.
 */
static inline void markpool_pace(unsigned long nr_pages)
{
	if (nr_pages % MARKPOOL_PACE_PAGES == 0) {
		struct page *page =
			alloc_page(GFP_HIGHUSER_MOVABLE | __GFP_NOWARN);

		if (page)
			__free_page(page);
	}
	cond_resched();
}

#endif /* MARKPOOL_PACE_H */
