// SPDX-License-Identifier: MIT
/* The way from a raise to its try. */
#include "core/handler.h"

#include <setjmp.h>

#include "core/code.h"

_Static_assert(sizeof(struct mark_state) == 6 * sizeof(size_t),
	       "mark_state_save() copies six words");

/* Present when the program has AddressSanitizer, even if libmark has not. */
void asan_forget_frames(void) __asm__("__asan_handle_no_return")
	__attribute__((weak));

/* The context is as long as the code that saved it declared, so hide its type. */
static MARK_COLD MARK_NORETURN void restore_by_libc(void *saved)
{
	__asm__("" : "+r"(saved));
	_longjmp(saved, 1);
}

MARK_ABANDONABLE void mark_unwind(struct mark_handler *handler)
{
	struct mark_deferred *record;

	/* The records live in the frames that the jump abandons. */
	while ((record = mark_state.deferred) != handler->outer.deferred) {
		if (mark_unlikely(!record))
			mark_defer_out_of_order();
		mark_state.deferred = record->outer;
		record->call(record->arg);
	}
	mark_state = handler->outer;
	if (mark_unlikely(asan_forget_frames))
		asan_forget_frames();
	if (mark_unlikely(!handler->context.pc))
		restore_by_libc(handler->context.saved);
	mark_context_restore(&handler->context);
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
