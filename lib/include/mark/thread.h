/* SPDX-License-Identifier: MIT */
/*
 * The per-thread state that inline code reads and that a catch restores.
 * Programs use it through the other headers, never by name.
 *
 * The compat headers bring this into unchanged source, which may be C89 and
 * have a bool of its own. So it includes nothing, not even <mark/base.h>.
 */
#ifndef MARK_THREAD_H
#define MARK_THREAD_H

/*
 * With -finstrument-functions even an inlined function counts as a call, and
 * would own the blocks that it takes for its caller.
 */
#define MARK_UNTRACED \
	static __inline__ __attribute__((always_inline, no_instrument_function))

/* A stack overflow can raise at any instruction: keep stores in order. */
#define mark_barrier() __asm__ __volatile__("" : : : "memory")

/**
 * struct mark_state - Where a thread stands in each of its nested lifetimes
 * @handler: The innermost try.
 * @deferred: The newest deferred call.
 * @ss_used: Bytes taken from the secondary stack.
 * @alloca_used: Bytes taken from the alloca pool.
 * @owner: The newest instrumented call that holds alloca blocks.
 * @calls: Instrumented calls that have begun since that one, and not ended.
 */
struct mark_state {
	struct mark_handler *handler;
	struct mark_deferred *deferred;
	__SIZE_TYPE__ ss_used;
	__SIZE_TYPE__ alloca_used;
	struct mark_alloca_owner *owner;
	__SIZE_TYPE__ calls;
};

/**
 * struct mark_alloca_owner - Lies in the pool, before a call's first block
 * @outer: &mark_state.owner before it.
 * @calls: &mark_state.calls before it.
 * @alloca_used: &mark_state.alloca_used before it.
 */
struct mark_alloca_owner {
	struct mark_alloca_owner *outer;
	__SIZE_TYPE__ calls;
	__SIZE_TYPE__ alloca_used;
};

extern __thread struct mark_state mark_state
	__attribute__((tls_model("initial-exec")));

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
	to->owner = from->owner;
	to->calls = from->calls;
	to->alloca_used = from->alloca_used;
}

#endif /* MARK_THREAD_H */
