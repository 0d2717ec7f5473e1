/* SPDX-License-Identifier: MIT */
/* The way from a raise to its try. */
#ifndef MARK_CORE_HANDLER_H
#define MARK_CORE_HANDLER_H

#include <mark/exception.h>

/*
 * A raise tests this one word, and does none of the rare work while it is 0.
 * The bits are only ever set.
 */
extern _Atomic unsigned int mark_raise_extras;
#define MARK_EXTRA_CXX 1 /* mark_throw() may have C++ frames to unwind */
#define MARK_EXTRA_SCOPES 2 /* mark_deliver() may have scopes to end */

static inline void mark_need_extra(unsigned int extra)
{
	if (!(mark_raise_extras & extra))
		mark_raise_extras |= extra;
}

/* If set, a raise calls this first, with the try that is to receive it. */
extern MARK_TLS void (*mark_before_unwind)(const struct mark_handler *handler);

/* Runs the last-chance handler, and aborts. */
MARK_COLD MARK_NORETURN void
mark_unhandled(const struct mark_occurrence *occurrence);

/* Runs the thread's newest deferred call, whose frame a raise is abandoning. */
MARK_UNTRACED void mark_run_newest(struct mark_state *state)
{
	struct mark_deferred *record = state->deferred;

	if (mark_unlikely(!record))
		mark_defer_out_of_order();
	state->deferred = record->outer;
	record->call(record->arg);
}

/* The stack pointer that mark_context_save() put in @context. */
MARK_UNTRACED uintptr_t mark_context_stack(const struct mark_context *context)
{
	const uintptr_t *words = &context->pc;

	__asm__("" : "+r"(words));
#ifdef __x86_64__
	return words[1];
#else
	return words[20];
#endif
}

/*
 * None of these returns, but compilers are not told: they would then call these
 * rather than jump, and each call that never returns upsets the processor's
 * return prediction. That doubled the cost of a raise.
 */

/* Runs the deferred calls inside @handler, and resumes at its catches. */
void mark_unwind(struct mark_handler *handler, struct mark_state *state);

/* The same from any occurrence, and it ends the scopes of <mark/rt.h> too. */
void mark_deliver(const struct mark_occurrence *occurrence);

/* Makes the mark_context_save() that filled @context return again, with 1. */
void mark_context_restore(const struct mark_context *context);

#endif /* MARK_CORE_HANDLER_H */
