// SPDX-License-Identifier: MIT
/*
 * Which pages of a growing heap are dirty, and giving back the surplus.
 *
 * A granule is dirty from when it is taken until it is purged. Only a thread that
 * has claimed it changes its bit. Purges go from the top down, as new blocks take
 * the lowest place that fits.
 */
#include "heap/fat/fat.h"

#include "heap/heap_list.h"

/*
 * Free memory that stays resident, in granules: half as much again as is in use,
 * and at least an amount that rises from the first of these to the second as the
 * program frees large blocks, or comes back for what was purged. A burst that
 * outgrows even the second sets it back to the first.
 */
#define KEEP_LEAST ((8 << 20) / GRANULE)
#define KEEP_MOST ((192 << 20) / GRANULE)

/* These counters only steer the policy, so a lost update does no harm. */
static void learn_from_refault(struct fat *fat, size_t count)
{
	size_t purged = MARK_READ(fat->purged);

	if (!purged)
		return;
	count = fat_min(count, purged);
	MARK_WRITE(fat->purged, purged - count);
	MARK_WRITE(fat->keep, fat_min(MARK_READ(fat->keep) + 2 * count,
				      KEEP_MOST - KEEP_LEAST));
}

static __attribute__((noinline)) void make_dirty(struct fat *fat,
						 size_t granule, size_t count)
{
	size_t fresh = 0;

	for (size_t length; count; granule += length, count -= length) {
		uint64_t *dirty = dirty_word(fat, granule / 64), clean;

		length = bits_in_word(granule, count);
		clean = bits_at(granule, length) & ~fat_load(*dirty);
		if (clean) {
			fat_or(*dirty, clean);
			fresh += bits_count(clean);
		}
	}
	if (fresh) {
		fat_add(fat->resident, fresh);
		learn_from_refault(fat, fresh);
	}
}

/* Most runs are dirty already, and need only be looked at. */
void mark_fat_note_dirty(struct fat *fat, size_t granule, size_t count)
{
	size_t last = granule + count - 1;
	uint64_t mask = ALL_BITS << granule % 64, clean = 0;

	for (size_t at = granule / 64; at < last / 64; at++, mask = ALL_BITS)
		clean |= mask & ~fat_load(*dirty_word(fat, at));
	mask &= ALL_BITS >> (63 - last % 64);
	if (clean | (mask & ~fat_load(*dirty_word(fat, last / 64))))
		make_dirty(fat, granule, count);
}

void mark_fat_zero_dirty(struct fat *fat, size_t granule, size_t count)
{
	for (size_t length; count; granule += length, count -= length) {
		uint64_t dirty = fat_load(*dirty_word(fat, granule / 64)) >>
				 granule % 64;

		length = fat_min(bits_low_run(dirty & 1 ? dirty : ~dirty),
				 bits_in_word(granule, count));
		if (dirty & 1)
			memset(granule_address(fat, granule), 0,
			       length * GRANULE);
	}
}

/* Drops the pages, unless the heap's setting has fallen below @needed. */
static bool drop(struct heap *heap, char *start, size_t bytes,
		 enum heap_release needed)
{
	bool done;

	mark_heap_lock_take(&heap->lock);
	done = heap->release >= needed &&
	       mark_heap_drop_pages(heap, start, bytes);
	mark_heap_lock_drop(&heap->lock);
	return done;
}

void mark_fat_discard(struct heap *heap, char *start, size_t bytes)
{
	drop(heap, start, bytes, RELEASE_HUGE);
}

/* Purges the whole pages among granules that the caller has. Returns how many. */
static size_t purge(struct fat *fat, size_t granule, size_t end,
		    enum heap_release needed)
{
	size_t page = mark_page_size() / GRANULE, cleaned = 0;

	granule = mark_align_up(granule, page);
	end &= -page;
	if (granule >= end || !drop(&fat->heap, granule_address(fat, granule),
				    (end - granule) * GRANULE, needed))
		return 0;
	for (size_t length; granule < end; granule += length) {
		uint64_t mask;

		length = bits_in_word(granule, end - granule);
		mask = bits_at(granule, length);
		cleaned += bits_count(
			fat_clear(*dirty_word(fat, granule / 64), mask) & mask);
	}
	fat_sub(fat->resident, cleaned);
	return cleaned;
}

static size_t surplus(const struct fat *fat)
{
	size_t in_use = fat_load(fat->in_use);

	return fat_max(fat_load(fat->resident), in_use) - in_use;
}

/* Finds the last run of free dirty granules before *@end, and moves *@end to its end. */
static size_t last_dirty_run(const struct fat *fat, size_t *end)
{
	size_t start = *end;

	/* A run stops at the edge of a chunk, so that no system call takes long. */
	while (start && (start == *end || start % (64 * 64))) {
		size_t last = start - 1, most = last % 64 + 1, length;
		uint64_t word = (free_granules(fat, last / 64) &
				 fat_load(*dirty_word(fat, last / 64)))
				<< (64 - most);

		if (word >> 63) {
			start -= bits_high_run(word);
			continue;
		}
		if (start < *end)
			break;
		length = fat_min(bits_high_run(~word), most);
		start -= length;
		*end = start;
	}
	return start;
}

/* Purges until at most @keep free granules are dirty. Returns how many went. */
static size_t purge_down_to(struct fat *fat, size_t keep,
			    enum heap_release needed)
{
	size_t end = fat_load(fat->top) * 64, count = 0;
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	while (fat->heap.release >= needed && end && surplus(fat) > keep) {
		size_t start = last_dirty_run(fat, &end);

		if (start < end && mark_fat_claim(fat, start, end - start)) {
			count += purge(fat, start, end, needed);
			mark_fat_release(fat, start, end - start);
		}
		end = start;
	}
	pthread_setcanceltype(type, NULL);
	return count;
}

MARK_INLINE size_t allowance(const struct fat *fat)
{
	return fat_max(KEEP_LEAST + MARK_READ(fat->keep),
		       fat_load(fat->in_use) / 2 * 3);
}

MARK_INLINE bool has_too_much(const struct fat *fat)
{
	return surplus(fat) > allowance(fat) + MARK_READ(fat->stuck);
}

/*
 * Other threads do not wait for this one, and may free where it has already been,
 * so it looks again. Only what was there before a pass can count as stuck: that
 * is locked pages, which are not to be tried again at each free.
 */
static __attribute__((noinline)) void purge_surplus(struct fat *fat)
{
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	while (has_too_much(fat) && !fat_swap(fat->purging, true)) {
		size_t left = surplus(fat), keep = allowance(fat) / 2, count;

		if (MARK_READ(fat->keep) == KEEP_MOST - KEEP_LEAST)
			MARK_WRITE(fat->keep, 0);
		count = purge_down_to(fat, keep, RELEASE_SURPLUS);
		left = fat_min(left - fat_min(count, left), surplus(fat));
		MARK_WRITE(fat->purged, MARK_READ(fat->purged) + count);
		MARK_WRITE(fat->stuck, left > keep ? left : 0);
		fat_store(fat->purging, false);
	}
	pthread_setcanceltype(type, NULL);
}

void mark_fat_release_and_purge(struct fat *fat, size_t granule, size_t count)
{
	enum heap_release release = fat->heap.release;

	if (count >= HEAP_HUGE_BLOCK / GRANULE && release >= RELEASE_HUGE)
		purge(fat, granule, granule + count, RELEASE_HUGE);
	mark_fat_release(fat, granule, count);
	if (release < RELEASE_SURPLUS)
		return;
	if (count < HEAP_HUGE_BLOCK / GRANULE &&
	    2 * count > MARK_READ(fat->keep))
		MARK_WRITE(fat->keep,
			   fat_min(2 * count, KEEP_MOST - KEEP_LEAST));
	if (mark_unlikely(has_too_much(fat)))
		purge_surplus(fat);
}

bool mark_fat_trim(struct heap *heap)
{
	if (mark_is_forking)
		mark_heaps_catch_up();
	mark_fat_drain_own(to_fat(heap));
	return to_fat(heap)->tracking &&
	       purge_down_to(to_fat(heap), 0, RELEASE_ON_TRIM);
}
