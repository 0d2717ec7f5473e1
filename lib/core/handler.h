/* SPDX-License-Identifier: MIT */
/* The way from a raise to its try. */
#ifndef MARK_CORE_HANDLER_H
#define MARK_CORE_HANDLER_H

#include <mark/exception.h>

/* If set, a raise calls this first, with the try that is to receive it. */
extern MARK_TLS void (*mark_before_unwind)(const struct mark_handler *handler);

/* Runs the thread's newest deferred call, whose frame a raise is abandoning. */
MARK_UNTRACED void mark_run_deferred(struct mark_deferred *record)
{
	if (mark_unlikely(!record))
		mark_defer_out_of_order();
	mark_state.deferred = record->outer;
	record->call(record->arg);
}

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
