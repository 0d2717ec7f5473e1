/* SPDX-License-Identifier: MIT */
/* What the slim and the fat heap share, and what each must provide. */
#ifndef MARK_HEAP_HEAP_H
#define MARK_HEAP_HEAP_H

#include "core/lock.h"
#include "heap/backend.h"
#include "heap/usage.h"
#include "kernel/region.h"

struct heap;

/* A lock that cancellation cannot leave held. */
struct heap_lock {
	struct mark_lock lock;
	int cancel_type; /* The holder's, to restore. */
	bool held; /* Tells a caller that might have locked whether it did. */
};

void mark_heap_lock_take(struct heap_lock *lock);
void mark_heap_lock_drop(struct heap_lock *lock);

/**
 * struct heap_kind - How a kind of heap works
 * @alloc: Returns a block, or NULL and counts no failure.
 * @try_alloc: Optional. The same, but it gives up sooner in a full heap.
 * @alloc_zeroed: As @alloc, for a large block of zeroes.
 * @free: Takes back a block, or NULL.
 * @capacity: How many bytes of a block may be used. Dies unless it is held.
 * @resize: Makes a held block fit @bytes where it lies, or returns false.
 * @widen: Optional. Joins a block with the free space around it, if that holds
 *	@bytes, and returns the new start. The contents stay where they are.
 * @contains: Whether an address lies among the heap's blocks.
 * @discard: mark_heap_drop_pages(), with the lock taken if that needs no wait.
 * @trim: Gives back the pages of free space. Returns whether there were any.
 * @settle: Readies a growing heap for the process seal.
 * @publish: Keeps the counters in @usage from now on.
 * @lock: Takes &heap.lock.
 * @unlock: Releases it.
 * @refresh: Acts on a change of &heap.seals or &heap.diverted. Locked.
 * @stats: Fills in the sizes.
 * @check: Checks the invariants.
 * @before_fork: For a shared heap, as are the next two.
 * @in_parent: Optional.
 * @in_child: Makes the heap sound. &heap.lock is already new.
 * @destroy: Releases the heap's memory.
 * @never_waits: No call waits for a fork() in another thread.
 */
struct heap_kind {
	void *(*alloc)(struct heap *heap, size_t bytes, size_t align);
	void *(*try_alloc)(struct heap *heap, size_t bytes, size_t align);
	void *(*alloc_zeroed)(struct heap *heap, size_t bytes);
	void (*free)(struct mark_heap *handle, void *block);
	size_t (*capacity)(const struct heap *heap, const void *block);
	bool (*resize)(struct heap *heap, void *block, size_t bytes);
	void *(*widen)(struct heap *heap, void *block, size_t bytes);
	bool (*contains)(const struct heap *heap, const void *block);
	void (*discard)(struct heap *heap, char *start, size_t bytes);
	bool (*trim)(struct heap *heap);
	void (*settle)(struct heap *heap, size_t headroom);
	void (*publish)(struct heap *heap, struct mark_usage *usage);
	void (*lock)(struct heap *heap);
	void (*unlock)(struct heap *heap);
	void (*refresh)(struct heap *heap);
	void (*stats)(struct heap *heap, struct mark_pool_stats *stats);
	int (*check)(struct heap *heap);
	void (*before_fork)(struct heap *heap);
	void (*in_parent)(struct heap *heap);
	void (*in_child)(struct heap *heap);
	void (*destroy)(struct heap *heap);
	bool never_waits;
};

/**
 * enum heap_release - When pages go back to the kernel; each adds to the last
 * @RELEASE_NEVER: The heap has a size, or the process is sealed.
 * @RELEASE_ON_TRIM: When the program asks.
 * @RELEASE_HUGE: When a block of HEAP_HUGE_BLOCK or more is freed.
 * @RELEASE_SURPLUS: In a fat heap, when much more is resident than is in use.
 */
enum heap_release {
	RELEASE_NEVER,
	RELEASE_ON_TRIM,
	RELEASE_HUGE,
	RELEASE_SURPLUS,
};

/* As in glibc. */
#define HEAP_HUGE_BLOCK (32 << 20)
#define HEAP_HUGE_PAGE (2 << 20)
#define HEAP_CACHE_LINE 64

/**
 * struct heap - The start of each kind's header, which no write seal covers
 * @handle: What the program holds.
 * @kind: Its operations.
 * @shared: Not MARK_POOL_LOCAL.
 * @annotating: ASan or Valgrind is looking on.
 * @growing: It has no fixed size.
 * @generous: A resize may spend memory to save a copy.
 * @diverted: Its caches are closed, so that malloc() meets the observer.
 * @defers_frees: A free that would need @lock is left to its next holder.
 * @seals: Those in force. Changed under @lock.
 * @release: Changed under @lock.
 * @lock: Guards @region, and in a slim heap everything.
 * @region: The memory of its blocks.
 * @failures: Requests refused.
 * @next: The next shared heap. Guarded by the list's lock, as is @pprev.
 * @pprev: What points here.
 * @name: What messages call it.
 */
struct heap {
	struct mark_heap handle;
	const struct heap_kind *kind;
	bool shared;
	bool annotating;
	bool growing;
	bool generous;
	_Atomic bool diverted;
	_Atomic bool defers_frees;
	_Atomic unsigned int seals;
	_Atomic enum heap_release release;
	struct heap_lock lock;
	struct mark_region region;
	_Atomic uint64_t failures;
	struct heap *next;
	struct heap **pprev;
	char name[MARK_NAME_MAX];
};

/* heap_ops.c */
extern const struct mark_pool_ops mark_heap_ops;
extern const struct mark_pool_ops mark_uncached_heap_ops;

/* heap_create.c. Fails as mark_heap_create() does, unless all is in order. */
int mark_heap_check_request(size_t size, unsigned int flags);
int mark_heap_too_small(size_t size);

/* Sets up a zeroed @heap. Its kind then sets the handle's slow paths. */
void mark_heap_init(struct heap *heap, const struct heap_kind *kind,
		    const struct mark_region *region, const char *name,
		    unsigned int flags);

/* Odd, and different for each heap. */
uint64_t mark_heap_new_key(const void *start);

/* heap.c. Counts a failure, sets errno and returns NULL. */
MARK_COLD void *mark_heap_refuse(struct heap *heap);

/* The handle's slow paths under a tool. */
void *mark_heap_alloc_annotated(struct mark_heap *handle, size_t bytes);
void mark_heap_free_annotated(struct mark_heap *handle, void *block);

/* These end the program. @was_freed: whether @block looks like a free one. */
MARK_COLD MARK_NORETURN void
mark_heap_reject(const struct heap *heap, const void *block, bool was_freed);
MARK_COLD MARK_NORETURN void mark_heap_damaged(const char *name,
					       const void *block);

/* For the checkers: returns -EUCLEAN. */
int mark_heap_unsound(const struct heap *heap, const void *at,
		      const char *what);

/*
 * heap_pages.c. Makes zeroes of the whole pages in a range, and frees their
 * memory. The caller holds the lock. Returns false if they stay as they are.
 */
bool mark_heap_drop_pages(struct heap *heap, char *start, size_t bytes);

/* As memcpy(), but what was at @from may be lost. */
void mark_heap_move(struct heap *heap, char *to, char *from, size_t bytes);

/* A system call that leaves errno alone, as free() must. */
bool mark_heap_advise(char *start, size_t bytes, int advice);

#endif /* MARK_HEAP_HEAP_H */
