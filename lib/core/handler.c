// SPDX-License-Identifier: MIT
/* The way from a raise to its try. */
#include "core/handler.h"

#include <setjmp.h>

#include "core/code.h"
#include "core/error.h"
#include "core/personality.h"
#include "core/rt_scope.h"

/* C++ that includes only <mark/repr.h> must reach a try that is in C. */
__asm__(".globl mark_cxx_linked");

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
	/* The caller declared a jmp_buf here, so hide our shorter type from gcc. */
	__asm__("" : "+r"(saved));
	_longjmp(saved, 1);
}

/* The words are copied singly, as a wide load would stall on the try's stores. */
MARK_UNTRACED void restore_state(struct mark_state *state,
				 const struct mark_handler *handler)
{
	state->handler = handler->outer.handler;
	state->ss_used = handler->outer.ss_used;
	state->alloca_used = handler->outer.alloca_used;
	state->owner = handler->outer.owner;
	state->calls = handler->outer.calls;
}

MARK_ABANDONABLE void mark_unwind(struct mark_handler *handler,
				  struct mark_state *state)
{
	while (state->deferred != handler->outer.deferred)
		mark_run_newest(state);
	restore_state(state, handler);
	if (mark_likely(handler->context.pc && !asan_forget_frames))
		mark_context_restore(&handler->context);
	else
		restore_under_sanitizer(&handler->context);
}

MARK_ABANDONABLE void mark_deliver(const struct mark_occurrence *occurrence)
{
	struct mark_handler *handler = mark_state.handler;

	handler->occurrence = *occurrence;
	if (mark_raise_extras & MARK_EXTRA_SCOPES) {
		if (mark_before_unwind)
			mark_before_unwind(handler);
		mark_rt_end_scopes(handler);
	}
	mark_unwind(handler, mark_this_state());
}

/*
 * Restores the state when a C++ exception leaves mark_call_guarded(). The forced
 * unwinding of pthread_exit() is ignored, as the thread is ending.
 */
MARK_DEFINE_PERSONALITY(mark_leave_guard)
{
	if (!(actions & _UA_CLEANUP_PHASE) || actions & _UA_FORCE_UNWIND)
		return _URC_CONTINUE_UNWIND;
	if (mark_state.deferred != mark_state.handler->outer.deferred)
		mark_die(
			"a C++ exception skipped a deferred call: compile C with -fexceptions");
	restore_state(mark_this_state(), mark_state.handler);
	return _URC_CONTINUE_UNWIND;
}

MARK_ABANDONABLE MARK_OWN_FRAME bool
mark_call_guarded(void (*fn)(void *arg), void *arg,
		  struct mark_occurrence *occurrence)
{
	MARK_USE_PERSONALITY(mark_leave_guard);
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
