// SPDX-License-Identifier: MIT
/*
 * What a call does before it fails: it searches harder, and takes back the blocks
 * that threads have cached.
 *
 * Those threads use their caches with no atomic step. So this one revokes a
 * cache, and has the kernel run a memory barrier on every thread. After that the
 * owner either shows as busy, and its cache is passed over, or will find the cache
 * closed at its next call. Nobody waits: an owner whose cache is closed goes
 * straight to the slabs.
 */
#include "heap/fat/fat_hint.h"

#include <linux/membarrier.h>

#include "kernel/sys.h"

/* How many times to look at a busy cache, whose thread may be running. */
#define LOOKS 64

static bool have_barrier;

void mark_fat_register_barrier(void)
{
	int saved_errno = errno;

	if (!fat_load(have_barrier) &&
	    !mark_sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0,
		      0))
		fat_store(have_barrier, true);
	errno = saved_errno;
}

static bool barrier(void)
{
	int saved_errno = errno;
	bool done =
		fat_load(have_barrier) &&
		!mark_sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);

	errno = saved_errno;
	return done;
}

static size_t give(struct fat *fat, uint64_t group)
{
	if (!(uint32_t)group)
		return 0;
	mark_fat_give_group(fat, group);
	return bits_count32(group);
}

/* Returns how many blocks it held. Neighbours on the list go back together. */
static size_t drain_bin(struct fat *fat, struct mark_heap_bin *bin,
			size_t limit)
{
	struct mark_heap_link *block = bin->head;
	uint64_t group = bin->group;
	size_t count = 0;

	bin->head = NULL;
	MARK_WRITE(bin->group, 0);
	MARK_WRITE(bin->room, limit);
	for (; block; block = block->next) {
		size_t offset = offset_of(fat, block);
		uint64_t own;

		if (!mark_heap_is_marked(block, fat->key))
			mark_heap_damaged(fat->heap.name, block);
		own = mark_heap_group_of(mark_heap_entry(fat->map, offset),
					 offset, bin->magic, bin->units);
		if ((own ^ group) >> 32) {
			count += give(fat, group);
			group = 0;
		}
		group |= own;
	}
	return count + give(fat, group);
}

/* Empties @cache if it is still in @state. Returns whether it held anything. */
static bool drain(struct fat *fat, struct cache *cache, uint64_t state)
{
	size_t bytes = 0;

	if (!fat_cas(cache->state, state, CACHE_DRAINING))
		return false;
	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		struct mark_heap_bin *bin = &cache->fast.bins[cls];

		if (bin->head || (uint32_t)bin->group)
			bytes += drain_bin(fat, bin,
					   cache->policies[cls].limit) *
				 bin->units * MARK_ALIGN;
	}
	MARK_WRITE(cache->taken, cache->taken - bytes);
	/* First, so that whoever finds the cache empty also finds this counted. */
	if (bytes)
		fat_add(fat->drains, 1);
	fat_store(cache->state, CACHE_EMPTY);
	return bytes;
}

static bool may_hold_blocks(uint64_t state)
{
	return state != CACHE_EMPTY && state != CACHE_DRAINING;
}

bool mark_fat_drain_own(struct fat *fat)
{
	struct cache *cache = own_cache(fat);
	uint64_t state = cache ? fat_load(cache->state) : CACHE_EMPTY;

	if (!may_hold_blocks(state))
		return false;
	close_gates(cache);
	/* It is still set if this thread was cancelled inside a call. */
	mark_heap_cache_leave(&cache->fast);
	return drain(fat, cache, state);
}

static uint64_t new_ticket(void)
{
	static uint64_t tickets;

	return fat_add(tickets, CACHE_STATE + 1) | CACHE_REVOKED;
}

/* Returns whether @cache now has the state @revoked, and its gates are closed. */
static bool revoke_cache(struct cache *cache, uint64_t revoked)
{
	uint64_t state = fat_load(cache->state);

	while (may_hold_blocks(state) && state != CACHE_YIELDED) {
		if (fat_cas(cache->state, state, revoked)) {
			close_gates(cache);
			return true;
		}
	}
	return false;
}

/* Drains cache @index if its thread is out of it. @ordered: a barrier has run. */
static void drain_other(struct fat *fat, size_t index, uint64_t revoked,
			bool ordered)
{
	struct cache *cache = cache_at(fat, index);

	for (int look = 0; look < LOOKS; look++) {
		uint64_t state = fat_load(cache->state);

		if (!may_hold_blocks(state))
			return;
		/* It has changed hands since, so that barrier is void. */
		if (state == CACHE_OPEN) {
			revoked = new_ticket();
			ordered = revoke_cache(cache, revoked) && barrier();
			continue;
		}
		/* Share the ticket, or two calls would void each other's in turn. */
		if (state != revoked && state != CACHE_YIELDED) {
			revoked = state;
			close_gates(cache);
			ordered = barrier();
			continue;
		}
		/* A thread takes an index by an atomic step, and sees the gates. */
		if (state == CACHE_YIELDED || !mark_fat_index_taken(index) ||
		    (ordered && !fat_load(cache->fast.busy)))
			if (drain(fat, cache, state))
				return;
	}
}

static void drain_others(struct fat *fat)
{
	uint64_t revoked = new_ticket();
	size_t count = fat_load(fat->caches_used);
	bool ordered = false;

	for (size_t i = 0; i < count; i++)
		ordered |= revoke_cache(cache_at(fat, i), revoked) &&
			   mark_fat_index_taken(i);
	ordered = ordered && barrier();
	for (size_t i = 0; i < count; i++)
		drain_other(fat, i, revoked, ordered);
}

/* Whether a hint may have been missing at some time since @before was read. */
static bool hints_in_doubt(struct fat *fat, uint64_t before)
{
	return (uint32_t)before || fat_load(fat->clearing) != before;
}

static void *search(struct fat *fat, size_t bytes, size_t align, bool zero)
{
	uint64_t before = fat_load(fat->clearing);
	void *block = mark_fat_attempt(fat, bytes, align, zero, EFFORT_WIDE);

	if (!block && hints_in_doubt(fat, before))
		block = mark_fat_attempt(fat, bytes, align, zero,
					 EFFORT_THOROUGH);
	return block;
}

/* For a request whose class has no room for a slab: any block that holds it. */
static void *substitute(struct fat *fat, size_t bytes, size_t align)
{
	size_t rounded = heap_aligned_size(bytes, align);
	void *block = NULL;

	if (rounded > MARK_HEAP_CLASS_MAX)
		return NULL;
	for (size_t cls = mark_heap_class(rounded);
	     !block && cls < MARK_HEAP_CLASSES; cls++)
		if (fat_load(fat->roots[cls]) &&
		    !(mark_fat_classes[cls].size & (align - 1)))
			block = mark_fat_alloc_single(fat, cls, EFFORT_BOUNDED);
	return block ?:
		       mark_fat_alloc_run(fat, bytes, align, false,
					  EFFORT_BOUNDED);
}

void *mark_fat_last_resort(struct fat *fat, size_t bytes, size_t align,
			   bool zero)
{
	uint64_t drains;
	void *block;
	int type;

	if (bytes > fat_load(fat->end) * SEGMENT)
		return NULL;
	/* Cancelled halfway, this would lose the blocks of a whole cache. */
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	drains = fat_load(fat->drains);
	block = search(fat, bytes, align, zero);
	if (!block && mark_fat_drain_own(fat)) {
		drains++;
		block = search(fat, bytes, align, zero);
	}
	if (!block && fat->heap.shared) {
		drain_others(fat);
		/* Another thread may have emptied them since the last search. */
		if (fat_load(fat->drains) != drains)
			block = search(fat, bytes, align, zero);
	}
	if (!block)
		block = substitute(fat, bytes, align);
	pthread_setcanceltype(type, NULL);
	return block;
}
