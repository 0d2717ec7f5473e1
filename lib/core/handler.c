// SPDX-License-Identifier: MIT
/* The way from a raise to its try. */
#include "core/handler.h"

#include <setjmp.h>

#include "core/code.h"

_Static_assert(sizeof(struct mark_state) == 6 * sizeof(size_t),
	       "a try saves, and a raise restores, six words");

/* Present when the program has AddressSanitizer, even if libmark has not. */
void asan_forget_frames(void) __asm__("__asan_handle_no_return")
	__attribute__((weak));

static MARK_ABANDONABLE __attribute__((noinline)) void
restore_under_sanitizer(struct mark_context *context)
{
	void *saved = context->saved;

	if (asan_forget_frames)
		asan_forget_frames();
	if (context->pc)
		mark_context_restore(context);
	/* It is as long as the code that saved it declared: hide its type. */
	__asm__("" : "+r"(saved));
	_longjmp(saved, 1);
}

MARK_ABANDONABLE void mark_unwind(struct mark_handler *handler)
{
	if (mark_unlikely(mark_before_unwind))
		mark_before_unwind(handler);
	while (mark_state.deferred != handler->outer.deferred)
		mark_run_deferred(mark_state.deferred);
	/* Not as one struct: a wide load would stall on the try's stores. */
	mark_state.handler = handler->outer.handler;
	mark_state.ss_used = handler->outer.ss_used;
	mark_state.alloca_used = handler->outer.alloca_used;
	mark_state.owner = handler->outer.owner;
	mark_state.calls = handler->outer.calls;
	if (mark_likely(handler->context.pc && !asan_forget_frames))
		mark_context_restore(&handler->context);
	else
		restore_under_sanitizer(&handler->context);
}

MARK_ABANDONABLE bool mark_call_guarded(void (*fn)(void *arg), void *arg,
					struct mark_occurrence *occurrence)
{
	MARK_TRY {
		fn(arg);
	}
	MARK_CATCH_ALL(e) {
		if (occurrence)
			*occurrence = *e;
		return true;
	}
	MARK_END;
	return false;
}
