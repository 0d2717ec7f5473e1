/* SPDX-License-Identifier: MIT */
/* Ends the MARK_RT_SCOPE blocks that a raise jumps out of. */
#ifndef MARK_CORE_RT_SCOPE_H
#define MARK_CORE_RT_SCOPE_H

#include <mark/exception.h>

/* <mark/rt.h> calls this after entering a scope, if something checks scopes. */
void mark_rt_entered(void);

/* Runs the deferred calls of the scopes inside @handler, and ends those scopes. */
void mark_rt_end_scopes(const struct mark_handler *handler);

#endif /* MARK_CORE_RT_SCOPE_H */
