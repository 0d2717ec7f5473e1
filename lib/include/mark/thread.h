/* SPDX-License-Identifier: MIT */
/*
 * The per-thread state that inline code reads and that a catch restores.
 * Programs use it through the other headers, never by name.
 */
#ifndef MARK_THREAD_H
#define MARK_THREAD_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/*
 * With -finstrument-functions even an inlined function counts as a call, and
 * would own the blocks that it takes for its caller.
 */
#define MARK_UNTRACED MARK_INLINE __attribute__((no_instrument_function))

/* A stack overflow can raise at any instruction: keep stores in order. */
#define mark_barrier() __asm__ __volatile__("" ::: "memory")

/**
 * struct mark_state - Where a thread stands in each of its nested lifetimes
 * @handler: The innermost try.
 * @deferred: The newest deferred call.
 * @ss_used: Bytes taken from the secondary stack.
 * @alloca_used: Bytes taken from the alloca pool.
 * @alloca_owner: The newest instrumented call that holds alloca blocks.
 * @calls: Instrumented calls that have begun since that one, and not ended.
 */
struct mark_state {
	struct mark_handler *handler;
	struct mark_deferred *deferred;
	size_t ss_used;
	size_t alloca_used;
	struct mark_alloca_owner *alloca_owner;
	size_t calls;
};

extern MARK_TLS struct mark_state mark_state;

/*
 * Word by word: a vector load of words that were just stored one at a time
 * stalls until they reach the cache.
 */
MARK_UNTRACED void mark_state_copy(volatile struct mark_state *to,
				   const volatile struct mark_state *from)
{
	to->handler = from->handler;
	to->deferred = from->deferred;
	to->ss_used = from->ss_used;
	to->alloca_used = from->alloca_used;
	to->alloca_owner = from->alloca_owner;
	to->calls = from->calls;
}

MARK_END_DECLS

#endif /* MARK_THREAD_H */
