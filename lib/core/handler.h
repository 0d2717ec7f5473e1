/* SPDX-License-Identifier: MIT */
/* The way from a raise to its try. */
#ifndef MARK_CORE_HANDLER_H
#define MARK_CORE_HANDLER_H

#include <mark/exception.h>

/*
 * Neither returns, but compilers are not told: they would then call these
 * rather than jump, and each call that never returns upsets the processor's
 * return prediction. That doubled the cost of a raise.
 */

/* Runs the deferred calls inside @handler, and resumes at its catches. */
void mark_unwind(struct mark_handler *handler);

/* Makes the mark_context_save() that filled @context return again, with 1. */
void mark_context_restore(const struct mark_context *context);

#endif /* MARK_CORE_HANDLER_H */
