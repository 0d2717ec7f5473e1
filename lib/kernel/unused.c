// SPDX-License-Identifier: MIT
/*
 * Keeping fork() from copying the part of a pinned pool that was never used. The
 * child gets new pages there. Other threads may start to use that part meanwhile,
 * and the child then sees it as it was when the fork began.
 */
#include "kernel/unused.h"

#include <sys/mman.h>

#include "core/error.h"
#include "core/lock.h"
#include "kernel/sys.h"

/* Any further pools are copied whole, and so are smaller ones. */
#define TRACKED_MAX 32
#define SIZE_MIN (2 << 20)

/* Each boundary splits a pool's mapping for good, so only this many are used. */
#define STEPS 64

struct tracked {
	struct mark_region *region;
	mark_unused_finder *find;
	struct mark_range withheld;
};

/* Guards the table, and is held across a fork. */
static struct mark_lock lock;
static struct tracked table[TRACKED_MAX];
static size_t count;

static void renew_lock(void)
{
	mark_lock_init(&lock);
}

static void take_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, renew_lock);
	mark_lock(&lock);
}

static bool is_worth_tracking(const struct mark_region *region)
{
	return region->epoch && region->size >= SIZE_MIN &&
	       region->guarantees & MARK_GUARANTEE_PINNED;
}

void mark_unused_track(struct mark_region *region, mark_unused_finder *find)
{
	if (!is_worth_tracking(region))
		return;
	take_lock();
	if (count < TRACKED_MAX)
		table[count++] =
			(struct tracked){ .region = region, .find = find };
	mark_unlock(&lock);
}

void mark_unused_forget(const struct mark_region *region)
{
	if (!is_worth_tracking(region))
		return;
	take_lock();
	for (size_t i = count; i--;)
		if (table[i].region->base == region->base)
			table[i] = table[--count];
	mark_unlock(&lock);
}

static int advise(struct mark_range range, int advice)
{
	return mark_sys(madvise, range.start, range.end - range.start, advice);
}

/* Leaves a step to spare, for what libc allocates while the fork gets under way. */
static struct mark_range find_whole_steps(const struct tracked *pool)
{
	struct mark_range range = pool->find(pool->region);
	uintptr_t base = (uintptr_t)pool->region->base;
	size_t step =
		mark_align_up(pool->region->size / STEPS, mark_page_size());

	range.start = base + ((range.start - base) / step + 2) * step;
	if (range.end < base + pool->region->size)
		range.end = base + (range.end - base) / step * step - step;
	return range;
}

void mark_unused_withhold(void)
{
	take_lock();
	for (struct tracked *pool = table; pool < table + count; pool++) {
		struct mark_range range = find_whole_steps(pool);

		pool->withheld = (struct mark_range){ 0 };
		if (range.start < range.end &&
		    mark_region_guarantees(pool->region) &
			    MARK_GUARANTEE_PINNED) {
			/*
			 * A failure may be partial, so treat the range as
			 * withheld.
			 */
			advise(range, MADV_DONTFORK);
			pool->withheld = range;
		}
	}
}

void mark_unused_in_parent(void)
{
	for (const struct tracked *pool = table; pool < table + count; pool++)
		if (pool->withheld.end)
			advise(pool->withheld, MADV_DOFORK);
	mark_unlock(&lock);
}

void mark_unused_in_child(void)
{
	renew_lock();
	for (struct tracked *pool = table; pool < table + count; pool++) {
		struct mark_range range = pool->withheld;

		if (!range.end)
			continue;
		pool->withheld = (struct mark_range){ 0 };
		if (mark_sys_mmap((void *)range.start, range.end - range.start,
				  PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
				  -1) < 0)
			mark_die("cannot map a pool in the child of a fork");
		/* The module seals only what is all its own mapping. */
		pool->region->guarantees &= ~MARK_GUARANTEE_KERNEL_SEALS;
	}
}
