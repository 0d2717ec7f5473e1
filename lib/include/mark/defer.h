/* SPDX-License-Identifier: MIT */
/* Calls that run when a block ends, by any route. */
#ifndef MARK_DEFER_H
#define MARK_DEFER_H

#include <mark/base.h>
#include <mark/thread.h>

MARK_BEGIN_DECLS

/**
 * struct mark_deferred - The record behind MARK_DEFER()
 * @outer: The record that was pushed before it.
 * @call: What to call.
 * @arg: Its argument.
 * @frame: Under AddressSanitizer, which may keep the record off the stack, an
 *	address in the frame that it belongs to, or NULL.
 */
struct mark_deferred {
	struct mark_deferred *outer;
	void (*call)(void *arg);
	void *arg;
	const void *frame;
};

#if defined(__SANITIZE_ADDRESS__)
#define MARK_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MARK_ADDRESS_SANITIZER
#endif
#endif

MARK_UNTRACED void mark_defer_note_frame(struct mark_deferred *record)
{
#ifdef MARK_ADDRESS_SANITIZER
	record->frame = __builtin_frame_address(0);
#else
	(void)record;
#endif
}

MARK_COLD MARK_NORETURN void mark_defer_out_of_order(void);

/**
 * mark_defer_push() - Have a raise call a function on its way out
 * @record: Must last until it is popped, cancelled or run by a raise.
 * @call: What to call.
 * @arg: Its argument.
 */
MARK_UNTRACED void mark_defer_push(struct mark_deferred *record,
				   void (*call)(void *arg), void *arg)
{
	record->outer = mark_state.deferred;
	record->call = call;
	record->arg = arg;
	mark_defer_note_frame(record);
	mark_barrier();
	mark_state.deferred = record;
	mark_barrier();
}

/**
 * mark_defer_cancel() - Drop a deferred call without running it
 * @record: The thread's newest. Any other ends the program with a message.
 */
MARK_UNTRACED void mark_defer_cancel(struct mark_deferred *record)
{
	mark_barrier();
	if (mark_unlikely(mark_state.deferred != record))
		mark_defer_out_of_order();
	mark_state.deferred = record->outer;
	mark_barrier();
}

/**
 * mark_defer_pop() - Drop a deferred call, then run it
 * @record: The thread's newest. Any other ends the program with a message.
 */
MARK_UNTRACED void mark_defer_pop(struct mark_deferred *record)
{
	mark_defer_cancel(record);
	record->call(record->arg);
}

/*
 * The initialiser evaluates the arguments, because the cleanup is armed after it.
 * If one of them throws, there is then no attempt to pop what was never pushed.
 */
#define MARK_DEFER_AS(record, function, argument)                              \
	struct mark_deferred record                                            \
		__attribute__((cleanup(mark_defer_pop))) = { NULL, function,   \
							     argument, NULL }; \
	mark_defer_push(&record, record.call, record.arg)

/**
 * MARK_DEFER() - Call a function when the enclosing block ends
 * @call: A ``void (*)(void *)``.
 * @arg: Its argument, evaluated now.
 *
 * The call runs once, newest first, whether the block is left by its end,
 * return, break, continue, goto or a raise that some try will receive.
 *
 * It may raise. The remaining deferred calls still run, and the new exception
 * takes the place of any that was on its way out.
 */
#define MARK_DEFER(call, arg) \
	MARK_DEFER_AS(MARK_PASTE(mark_deferred_, __COUNTER__), call, arg)

MARK_END_DECLS

#endif /* MARK_DEFER_H */
