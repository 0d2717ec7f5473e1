/* SPDX-License-Identifier: MIT */
/*
 * alloca from libmark's pool, for unchanged source. Compile with
 * -isystem on this directory, and -finstrument-functions.
 */
#include_next <alloca.h>

#ifndef MARK_COMPAT_ALLOCA_H
#define MARK_COMPAT_ALLOCA_H

#include "../thread.h"

#ifdef __cplusplus
extern "C" {
#endif

void *mark_alloca_call(__SIZE_TYPE__, const char *, int);

/* Programs, gnulib and strdupa() all come down to the builtin's name. */
#define __builtin_alloca(bytes) mark_alloca_call(bytes, __FILE__, __LINE__)

/*
 * The hooks are here, not in libmark, so that they are direct calls, and so
 * that loading libmark never displaces a tracer's hooks in another program.
 */
#define MARK_CALL_HOOK \
	__attribute__((weak, visibility("hidden"), no_instrument_function))

MARK_CALL_HOOK void __cyg_profile_func_enter(void *, void *);
MARK_CALL_HOOK void __cyg_profile_func_exit(void *, void *);

void __cyg_profile_func_enter(void *mark_function, void *mark_site)
{
	mark_state.calls++;
}

void __cyg_profile_func_exit(void *mark_function, void *mark_site)
{
	const struct mark_alloca_owner *mark_owner = mark_state.owner;

	if (mark_state.calls) {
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
