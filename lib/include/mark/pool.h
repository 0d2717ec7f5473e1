/* SPDX-License-Identifier: MIT */
/* What all pools share: flags, seals, statistics and a table of operations. */
#ifndef MARK_POOL_H
#define MARK_POOL_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/* The alignment of a block for which none is asked: that of malloc(). */
#define MARK_ALIGN 16

/* The longest name that a pool keeps, with its final zero. */
#define MARK_NAME_MAX 32

/**
 * enum mark_pool_flag - How a pool is made
 * @MARK_POOL_LOCAL: One thread at a time uses it: drop the synchronisation.
 * @MARK_POOL_PINNED: Fail rather than settle for memory that is not pinned.
 * @MARK_HEAP_FAT: Spend memory on speed. Without it, or with less than
 *	%MARK_HEAP_FAT_MIN, a heap is slim.
 */
enum mark_pool_flag {
	MARK_POOL_LOCAL = 1 << 0,
	MARK_POOL_PINNED = 1 << 1,
	MARK_HEAP_FAT MARK_NEEDS_SM4 = 1 << 2,
};

/**
 * enum mark_seal_flag - What a seal forbids, for good
 * @MARK_SEAL_ALLOC: Allocations are complete: each later one fails.
 * @MARK_SEAL_WRITE: The contents are read-only. Implies @MARK_SEAL_ALLOC.
 * @MARK_SEAL_REUSE: For mark_seal() alone: the default pool stops growing,
 *	and allocating within it stays allowed.
 * @MARK_SEAL_REALTIME: For mark_seal() alone: it holds only for real-time threads
 *	and scopes.
 */
enum mark_seal_flag {
	MARK_SEAL_ALLOC = 1 << 0,
	MARK_SEAL_WRITE = 1 << 1,
	MARK_SEAL_REUSE = 1 << 2,
	MARK_SEAL_REALTIME = 1 << 3,
};

/**
 * enum mark_guarantee - What holds for a pool
 * @MARK_GUARANTEE_BOUNDED: It has a fixed size.
 * @MARK_GUARANTEE_RESIDENT: Every page was faulted in beforehand.
 * @MARK_GUARANTEE_LOCKED: No page is swapped out.
 * @MARK_GUARANTEE_PINNED: No page moves or faults, through fork or compaction.
 * @MARK_GUARANTEE_KERNEL_SEALS: The kernel enforces its seals.
 * @MARK_GUARANTEE_MALLOC: It serves malloc(), so a seal checks malloc() too.
 */
enum mark_guarantee {
	MARK_GUARANTEE_BOUNDED = 1 << 0,
	MARK_GUARANTEE_RESIDENT = 1 << 1,
	MARK_GUARANTEE_LOCKED = 1 << 2,
	MARK_GUARANTEE_PINNED = 1 << 3,
	MARK_GUARANTEE_KERNEL_SEALS = 1 << 4,
	MARK_GUARANTEE_MALLOC = 1 << 5,
};

/**
 * struct mark_pool_stats - A pool's counters; @used + @overhead + @free = @size
 * @size: Bytes in the pool.
 * @used: Bytes in blocks that are handed out, with their rounding.
 * @overhead: Bytes of bookkeeping.
 * @free: Bytes that are neither.
 * @largest_free: The largest request that would succeed now. A fat heap may
 *	serve a larger one, with what threads have cached.
 * @peak: The most bytes that were in use at once.
 * @failures: Requests refused.
 * @seals: The &enum mark_seal_flag bits in force.
 * @guarantees: The &enum mark_guarantee bits that hold.
 */
struct mark_pool_stats {
	size_t size;
	size_t used;
	size_t overhead;
	size_t free;
	size_t largest_free;
	size_t peak;
	uint64_t failures;
	unsigned int seals;
	unsigned int guarantees;
};

struct mark_pool_ops;

/**
 * struct mark_pool - Any pool. Embed one to make a pool of your own.
 * @ops: Its operations.
 * @name: What messages call it, or NULL.
 */
struct mark_pool {
	const struct mark_pool_ops *ops;
	const char *name;
};

/**
 * struct mark_pool_ops - How a kind of pool works; all but @alloc may be NULL
 * @alloc: Return @bytes aligned to @align, a power of two, or NULL.
 * @free: Take back @block, never NULL. @bytes is what was asked for, or 0
 *	where the caller does not know.
 * @seal: Apply &enum mark_seal_flag bits; return 0 or a negative errno.
 * @stats: Fill in @stats, which starts as zeroes.
 * @check: Return 0 if the pool's invariants hold, else a negative errno.
 * @destroy: Release the pool and every block in it.
 * @source: Return the pool that it draws on, which may explain a refusal.
 *
 * Operations report failure by their result, and never raise.
 */
struct mark_pool_ops {
	void *(*alloc)(struct mark_pool *pool, size_t bytes, size_t align);
	void (*free)(struct mark_pool *pool, void *block, size_t bytes);
	int (*seal)(struct mark_pool *pool, unsigned int seals);
	void (*stats)(struct mark_pool *pool, struct mark_pool_stats *stats);
	int (*check)(struct mark_pool *pool);
	void (*destroy)(struct mark_pool *pool);
	struct mark_pool *(*source)(struct mark_pool *pool);
} MARK_NEEDS_SM3;

MARK_INLINE bool mark_is_alignment(size_t align)
{
	return align && !(align & (align - 1));
}

MARK_INLINE uintptr_t mark_align_up(uintptr_t value, size_t align)
{
	return (value + align - 1) & -align;
}

MARK_END_DECLS

#endif /* MARK_POOL_H */
