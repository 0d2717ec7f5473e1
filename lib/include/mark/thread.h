/* SPDX-License-Identifier: MIT */
/*
 * The per-thread state that inline code reads and that a catch restores.
 * Programs use it through the other headers, never by name.
 *
 * The compat headers bring this into unchanged source, which may be C89 and
 * have a bool of its own. So it takes size_t, and not even <mark/base.h>.
 */
#ifndef MARK_THREAD_H
#define MARK_THREAD_H

#define __need_size_t
#include <stddef.h>

#include "tls.h"

/*
 * With -finstrument-functions even an inlined function counts as a call, and
 * would own the blocks that it takes for its caller.
 *
 * Such functions name thread-local variables, and take no pointer to one: gcc's
 * -fsanitize=null tests that with flags which the linker may no longer set.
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
	size_t ss_used;
	size_t alloca_used;
	struct mark_alloca_owner *owner;
	size_t calls;
};

/**
 * struct mark_alloca_owner - Lies in the pool, before a call's first block
 * @outer: &mark_state.owner before it.
 * @calls: &mark_state.calls before it.
 * @alloca_used: &mark_state.alloca_used before it.
 */
struct mark_alloca_owner {
	struct mark_alloca_owner *outer;
	size_t calls;
	size_t alloca_used;
};

extern MARK_TLS struct mark_state mark_state;

/*
 * Takes the address of mark_state. The asm avoids the test that gcc's
 * -fsanitize=null would make of it: see MARK_UNTRACED.
 */
#define mark_this_state()                                  \
	__extension__({                                    \
		struct mark_state *mark_at_ = &mark_state; \
		__asm__("" : "+r"(mark_at_));              \
		mark_at_;                                  \
	})

#endif /* MARK_THREAD_H */
