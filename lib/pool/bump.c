// SPDX-License-Identifier: MIT
/*
 * The alloc-only allocator. Its header starts the region, and blocks are cut
 * downward from the region's end:
 *
 *	| header | free . . . . . . | blocks . . . . . |
 *	         floor              top
 *
 * Threads that share it move top by compare-and-swap. A top of 0 fails every
 * request, which is how it is sealed. When a growing one runs out it abandons
 * what is free, and goes on in new pages added at the end. If much is free, only
 * the block that did not fit goes there.
 *
 * fork() does not wait for growth: libc and other fork handlers wait for threads
 * that may need it. So the child can find a growth at any step, and the next one
 * goes on from there.
 */
#include "pool/bump.h"

#include <errno.h>
#include <string.h>

#include <mark/config.h>

#include "core/error.h"
#include "core/fork.h"
#include "core/lock.h"
#include "kernel/unused.h"
#include "pool/annotate.h"

#define GROWTH_MIN (256 << 10)
#define ABANDONED_MAX (GROWTH_MIN / 8)

/*
 * @sealed_top: What top was when the seal zeroed it.
 * @overhead: The header, and the bytes that growth abandoned.
 */
struct bump {
	struct mark_arena arena;
	uintptr_t floor;
	uintptr_t sealed_top;
	size_t overhead;
	uint64_t failures;
	unsigned int seals;
	bool annotated;
	struct mark_region region;
	char name[MARK_NAME_MAX];
};

/* One lock serialises the growth, seals and statistics of all arenas. */
static struct mark_lock lock;

static void renew_lock(void)
{
	mark_lock_init(&lock);
}

static void take_lock(void)
{
	if (mark_fork_is_in_child())
		renew_lock();
	mark_lock(&lock);
}

static struct bump *to_bump(struct mark_pool *pool)
{
	return (struct bump *)pool;
}

static uintptr_t end_of(const struct bump *bump)
{
	return (uintptr_t)bump->region.base + bump->region.size;
}

static void *cut(struct bump *bump, size_t bytes, size_t align)
{
	uintptr_t top = __atomic_load_n(&bump->arena.top, __ATOMIC_ACQUIRE);

	while (mark_bump_fits(top,
			      __atomic_load_n(&bump->floor, __ATOMIC_RELAXED),
			      bytes, align)) {
		uintptr_t block = (top - bytes) & -align;

		if (__atomic_compare_exchange_n(&bump->arena.top, &top, block,
						true, __ATOMIC_ACQUIRE,
						__ATOMIC_ACQUIRE))
			return (void *)block;
	}
	return NULL;
}

/* Zeroes top, so that no other thread can cut a block, and returns what it was. */
static uintptr_t take_top(struct bump *bump)
{
	return __atomic_exchange_n(&bump->arena.top, 0, __ATOMIC_ACQ_REL);
}

/* What is free, or was at the seal. */
static size_t room_below(const struct bump *bump, uintptr_t top)
{
	top = top ?: bump->sealed_top;
	return top ? top - bump->floor : 0;
}

static void *cut_from_new_pages(struct bump *bump, size_t bytes, size_t align)
{
	uintptr_t top = __atomic_load_n(&bump->arena.top, __ATOMIC_RELAXED);
	bool moving = room_below(bump, top) <= ABANDONED_MAX;
	uintptr_t old_end, block;
	size_t needed;

	if (bump->seals || __builtin_add_overflow(bytes, align, &needed))
		return NULL;
	mark_region_finish_growth(&bump->region);
	old_end = end_of(bump);
	if (mark_region_grow(&bump->region, moving && needed < GROWTH_MIN ?
						    GROWTH_MIN :
						    needed))
		return NULL;
	if (bump->annotated)
		mark_annotate_grow((void *)old_end, end_of(bump) - old_end);
	block = (end_of(bump) - bytes) & -align;
	mark_assert(block >= old_end);
	if (moving) {
		bump->overhead += room_below(bump, take_top(bump));
		__atomic_store_n(&bump->floor, old_end, __ATOMIC_RELEASE);
		__atomic_store_n(&bump->arena.top, block, __ATOMIC_RELEASE);
	} else {
		bump->overhead += block - old_end;
	}
	return (void *)block;
}

static MARK_COLD void *cut_or_refuse(struct bump *bump, size_t bytes,
				     size_t align)
{
	void *block = NULL;

	if (!(bump->region.guarantees & MARK_GUARANTEE_BOUNDED)) {
		take_lock();
		block = cut(bump, bytes, align) ?:
				cut_from_new_pages(bump, bytes, align);
		mark_unlock(&lock);
	}
	if (!block) {
		__atomic_fetch_add(&bump->failures, 1, __ATOMIC_RELAXED);
		errno = ENOMEM;
	}
	return block;
}

static MARK_COLD void *cut_annotated(struct bump *bump, size_t bytes,
				     size_t align)
{
	size_t padded = bytes < SIZE_MAX / 2 ? bytes + MARK_REDZONE : bytes;
	void *block = cut(bump, padded, align) ?:
			      cut_or_refuse(bump, padded, align);

	if (block)
		mark_annotate_alloc(bump, block, bytes);
	return block;
}

void *mark_bump_alloc_slow(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct bump *bump = to_bump(pool);

	if (!mark_is_alignment(align)) {
		errno = EINVAL;
		return NULL;
	}
	if (mark_unlikely(bump->annotated))
		return cut_annotated(bump, bytes, align);
	/* Even an empty block has an address of its own. */
	bytes += !bytes;
	return cut(bump, bytes, align) ?: cut_or_refuse(bump, bytes, align);
}

static void *bump_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	return mark_arena_alloc(&to_bump(pool)->arena, bytes, align);
}

static int bump_seal(struct mark_pool *pool, unsigned int seals)
{
	struct bump *bump = to_bump(pool);
	int err;

	take_lock();
	if (!bump->seals)
		bump->sealed_top = take_top(bump);
	err = mark_region_seal(&bump->region, seals, (char *)bump->floor,
			       bump->sealed_top - bump->floor);
	if (!err)
		bump->seals |= seals;
	else if (!bump->seals)
		__atomic_store_n(&bump->arena.top, bump->sealed_top,
				 __ATOMIC_RELEASE);
	mark_unlock(&lock);
	return err;
}

static void bump_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	const struct bump *bump = to_bump(pool);
	uintptr_t top;

	take_lock();
	top = __atomic_load_n(&bump->arena.top, __ATOMIC_RELAXED);
	stats->size = bump->region.size;
	stats->overhead = bump->overhead;
	stats->free = room_below(bump, top);
	stats->used = stats->size - stats->overhead - stats->free;
	stats->largest_free = top ? stats->free : 0;
	stats->peak = stats->used;
	stats->failures = __atomic_load_n(&bump->failures, __ATOMIC_RELAXED);
	stats->seals = bump->seals;
	stats->guarantees = mark_region_guarantees(&bump->region);
	mark_unlock(&lock);
}

static int bump_check(struct mark_pool *pool)
{
	struct mark_pool_stats stats;

	/* If the floor, the top or the end is out of order, a count wraps. */
	bump_stats(pool, &stats);
	if (stats.free > stats.size || stats.used > stats.size)
		return mark_fail(EUCLEAN, "the arena's header is damaged");
	return 0;
}

static void bump_destroy(struct mark_pool *pool)
{
	struct bump *bump = to_bump(pool);

	if (bump->annotated)
		mark_annotate_destroy(bump, bump->region.base,
				      bump->region.size);
	mark_region_destroy(&bump->region);
}

static const struct mark_pool_ops bump_ops = {
	.alloc = bump_alloc,
	.seal = bump_seal,
	.stats = bump_stats,
	.check = bump_check,
	.destroy = bump_destroy,
};

static const struct mark_fork_handlers fork_handlers = {
	.child = renew_lock,
};

static void set_up_lock(void)
{
	renew_lock();
	mark_fork_register(MARK_FORK_ARENAS, &fork_handlers);
}

static struct mark_range find_unused(const struct mark_region *region)
{
	const struct bump *bump = (const struct bump *)region->base;
	uintptr_t top = __atomic_load_n(&bump->arena.top, __ATOMIC_RELAXED);

	return (struct mark_range){ bump->floor, top ?: bump->floor };
}

static struct mark_arena *start(const struct mark_region *region,
				const char *name, unsigned int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct bump *bump = (struct bump *)mark_align_up(
		(uintptr_t)region->base, MARK_ALIGN);
	uintptr_t floor = mark_align_up((uintptr_t)(bump + 1),
					region->header ?: MARK_ALIGN);

	if (floor >= (uintptr_t)region->base + region->size) {
		mark_fail(EINVAL, "a buffer of %zu bytes is too small",
			  region->size);
		return NULL;
	}
	pthread_once(&once, set_up_lock);
	*bump = (struct bump){
		.arena.pool = { .ops = &bump_ops, .name = bump->name },
		.arena.top = (uintptr_t)region->base + region->size,
		.arena.inline_floor = UINTPTR_MAX,
		.floor = floor,
		.overhead = floor - (uintptr_t)region->base,
		.annotated = mark_annotating(),
		.region = *region,
	};
	if (bump->annotated)
		mark_annotate_create(bump, (void *)floor, end_of(bump) - floor,
				     region->epoch);
	else if (flags & MARK_POOL_LOCAL)
		bump->arena.inline_floor = floor;
	memcpy(bump->name, name, strnlen(name, MARK_NAME_MAX - 1));
	mark_unused_track(&bump->region, find_unused);
	return &bump->arena;
}

struct mark_arena *mark_bump_create(const char *name, size_t size,
				    unsigned int flags)
{
	struct mark_region region;

	/* A size of 0, or one that could wrap, is passed on to be refused. */
	if (size && size < SIZE_MAX / 2)
		size += mark_page_size();
	if (mark_region_create(&region, name, size, mark_page_size(), flags))
		return NULL;
	return start(&region, name, flags);
}

struct mark_arena *mark_bump_create_in(const char *name, void *buffer,
				       size_t size, unsigned int flags)
{
	struct mark_region region;

	if (mark_region_borrow(&region, buffer, size, flags))
		return NULL;
	return start(&region, name, flags);
}

static struct mark_pool *create_default(void *bottom, size_t size)
{
	struct mark_arena *arena = NULL;
	struct mark_region region;

	if (bottom)
		arena = mark_bump_create_in("default", bottom, size, 0);
	else if (size)
		arena = mark_bump_create("default", size, 0);
	else if (!mark_region_create_growing(&region, GROWTH_MIN,
					     mark_page_size()))
		arena = start(&region, "default", 0);
	return arena ? &arena->pool : NULL;
}

const struct mark_pool_kind mark_kind_alloc_only = { create_default };
