/* SPDX-License-Identifier: MIT */
/* Follows MARK_RT_SCOPE blocks, and ends those that a raise jumps out of. */
#ifndef MARK_CORE_RT_SCOPE_H
#define MARK_CORE_RT_SCOPE_H

#include <mark/exception.h>

/* <mark/rt.h> calls this after entering a scope. */
void mark_rt_entered(void);

/* It calls this at the end of one, unless a checker is there to hear of that. */
void mark_rt_left(void);

/* How many scopes this thread is in. */
unsigned int mark_rt_open_scopes(void);

/* Runs the deferred calls of the scopes inside @handler, and ends those scopes. */
void mark_rt_end_scopes(const struct mark_handler *handler);

#endif /* MARK_CORE_RT_SCOPE_H */
