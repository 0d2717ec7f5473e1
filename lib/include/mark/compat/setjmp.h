/* SPDX-License-Identifier: MIT */
/*
 * A setjmp that, when jumped to, releases what the jump skipped. The buffer
 * and the jump stay libc's, so any code may make the jump or copy the buffer.
 */
#include_next <setjmp.h>

#ifndef MARK_COMPAT_SETJMP_H
#define MARK_COMPAT_SETJMP_H

#include "../thread.h"

/*
 * Scalars, not a struct: after the expression ends, a compiler may give an
 * aggregate's stack slot to another variable, but keeps these for the jump.
 */
/* clang-format off */
#define MARK_SETJMP(call)						\
	__extension__({							\
		struct mark_handler *const mark_h_ = mark_state.handler; \
		struct mark_deferred *const mark_d_ = mark_state.deferred; \
		struct mark_alloca_owner *const mark_o_ = mark_state.owner; \
		const size_t mark_c_ = mark_state.calls;		\
		const size_t mark_s_ = mark_state.ss_used;		\
		const size_t mark_a_ = mark_state.alloca_used;		\
		const int mark_value_ = call;				\
									\
		if (mark_value_) {					\
			mark_state.handler = mark_h_;			\
			mark_state.deferred = mark_d_;			\
			mark_state.owner = mark_o_;			\
			mark_state.calls = mark_c_;			\
			mark_state.ss_used = mark_s_;			\
			mark_state.alloca_used = mark_a_;		\
		}							\
		mark_value_;						\
	})
/* clang-format on */

/* libc's setjmp() is a macro for this. */
#define _setjmp(env) MARK_SETJMP((_setjmp)(env))

#ifdef sigsetjmp
#undef sigsetjmp
#define sigsetjmp(env, savemask) MARK_SETJMP(__sigsetjmp(env, savemask))
#endif

#endif /* MARK_COMPAT_SETJMP_H */
