/* SPDX-License-Identifier: MIT */
/* What queues, latest values and trash share: atomic steps, copies and memory. */
#ifndef MARK_CHANNEL_CHANNEL_H
#define MARK_CHANNEL_CHANNEL_H

#include <mark/pool.h>
#include <string.h>

#include "core/error.h"

/* What different threads write is kept this far apart. */
#define CACHE_LINE 64
#define OWN_LINE __attribute__((aligned(CACHE_LINE)))

/* A thread may be preempted here. A test makes it switch threads. */
#ifndef MARK_CHANNEL_STEP
#define MARK_CHANNEL_STEP() ((void)0)
#endif

#define step_load(word, order) \
	(MARK_CHANNEL_STEP(), __atomic_load_n(&(word), __ATOMIC_##order))
#define step_store(word, value, order) \
	(MARK_CHANNEL_STEP(),          \
	 __atomic_store_n(&(word), value, __ATOMIC_##order))
#define step_swap(word, value, order) \
	(MARK_CHANNEL_STEP(),         \
	 __atomic_exchange_n(&(word), value, __ATOMIC_##order))

/* On failure, which means that @word had changed, @expected gets its value. */
#define step_cas(word, expected, value, order)                            \
	(MARK_CHANNEL_STEP(), mark_likely(__atomic_compare_exchange_n(    \
				      &(word), &(expected), value, false, \
				      __ATOMIC_##order, __ATOMIC_RELAXED)))

/*
 * Whether @size takes the first branch of channel_copy(). A caller that has tested
 * this gets just that branch, and has no call for which to save registers.
 */
MARK_INLINE bool channel_is_small(size_t size)
{
	return mark_likely(size - 8 <= 8);
}

/* Two moves that may overlap cover any size from @part to twice that. */
MARK_INLINE void channel_copy_ends(char *to, const char *from, size_t size,
				   size_t part)
{
	memcpy(to, from, part);
	MARK_CHANNEL_STEP();
	memcpy(to + size - part, from + size - part, part);
}

MARK_INLINE void channel_copy(void *to, const void *from, size_t size)
{
	MARK_CHANNEL_STEP();
	if (channel_is_small(size))
		channel_copy_ends(to, from, size, 8);
	else if (size - 16 <= 16)
		channel_copy_ends(to, from, size, 16);
	else
		memcpy(to, from, size);
}

/**
 * struct channel_block - The start of a queue or a latest value
 * @pool: Where it came from.
 * @bytes: Its size.
 */
struct channel_block {
	struct mark_pool *pool;
	size_t bytes;
};

/*
 * Returns zeroed memory of @fixed bytes, and @each more for each of @count items
 * of @item_size; or NULL, with an error that calls the object @what.
 */
struct channel_block *mark_channel_create(struct mark_pool *pool,
					  const char *what, size_t fixed,
					  size_t item_size, size_t each,
					  size_t count);

#endif /* MARK_CHANNEL_CHANNEL_H */
