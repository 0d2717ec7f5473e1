/* SPDX-License-Identifier: MIT */
/*
 * alloca from libmark's pool, for unchanged source. Compile with
 * -isystem on this directory, and -finstrument-functions.
 */
#include_next <alloca.h>

#ifndef MARK_COMPAT_ALLOCA_H
#define MARK_COMPAT_ALLOCA_H

#include "../scratch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Programs, gnulib and strdupa() all come down to the builtin's name. */
#define __builtin_alloca(bytes) mark_alloca_at(bytes, __FILE__, __LINE__)

/*
 * The hooks are private to each file that can reach alloca, in the form that
 * its compiler will inline. Other files need none, and get libc's empty ones.
 */
#ifdef __clang__
#define MARK_CALL_HOOK \
	static __inline__ __attribute__((used, no_instrument_function))
#else
#define MARK_CALL_HOOK                                              \
	extern __inline__ __attribute__((gnu_inline, always_inline, \
					 no_instrument_function))
#endif

MARK_CALL_HOOK void __cyg_profile_func_enter(void *mark_fn, void *mark_site)
{
	mark_state.calls++;
}

MARK_CALL_HOOK void __cyg_profile_func_exit(void *mark_fn, void *mark_site)
{
	const struct mark_alloca_owner *mark_owner = mark_state.owner;

	if (__builtin_expect(mark_state.calls != 0, 1)) {
		mark_state.calls--;
	} else if (mark_owner) {
		mark_state.owner = mark_owner->outer;
		mark_state.calls = mark_owner->calls - 1;
		/* Last: from here on a signal handler may overwrite the owner. */
		mark_barrier();
		mark_state.alloca_used = mark_owner->alloca_used;
	}
}

#ifdef __cplusplus
}
#endif

#endif /* MARK_COMPAT_ALLOCA_H */
