// SPDX-License-Identifier: MIT
/*
 * Follows MARK_RT_SCOPE blocks, and ends those that a raise jumps out of. A deferred
 * call cannot do it, because longjmp() may leave a scope too. Instead the count of
 * open scopes, which is the checker's if there is one, tells which notes still hold.
 */
#include "core/rt_scope.h"

#include "core/code.h"
#include "core/handler.h"

#define NOTES_MAX 8

/* The checker defines these. */
#pragma weak mark_rt_depth
#pragma weak mark_rt_leave
unsigned int mark_rt_depth(void);
void mark_rt_leave(void);

#if MARK_AVOID_TLS
/*
 * A static link has this only if it can seal. It is hidden, so that a plug-in does
 * not find its host's copy.
 */
#pragma weak mark_late_spares
__attribute__((visibility("hidden"))) bool mark_late_spares(void);
#define CAN_SEAL mark_late_spares
#else
#define CAN_SEAL true
#endif

/* The outermost scope in each try that has one, oldest first. */
static MARK_TLS struct note {
	const struct mark_handler *handler;
	const struct mark_deferred *deferred;
	unsigned int depth;
} notes[NOTES_MAX];
static MARK_TLS unsigned int nr_notes;
static MARK_TLS unsigned int unchecked_depth;

unsigned int mark_rt_open_scopes(void)
{
	return mark_rt_depth ? mark_rt_depth() : unchecked_depth;
}

/*
 * In a plug-in, the first use of thread-local storage allocates. So scopes are not
 * followed unless there can be a seal or a checker.
 */
static bool scopes_matter(void)
{
	return CAN_SEAL || mark_rt_depth;
}

void mark_rt_left(void)
{
	if (scopes_matter())
		unchecked_depth -= !!unchecked_depth;
}

/* Drops the notes of scopes deeper than @depth, and returns the newest left. */
static const struct note *newest_within(unsigned int depth)
{
	while (nr_notes && notes[nr_notes - 1].depth > depth)
		nr_notes--;
	return nr_notes ? &notes[nr_notes - 1] : NULL;
}

static __attribute__((noinline)) void take_note(void)
{
	const unsigned int depth = mark_rt_open_scopes();
	const struct note *note;

	if (!depth)
		return;
	note = newest_within(depth - 1);
	if (nr_notes == NOTES_MAX ||
	    (note && note->handler == mark_state.handler))
		return;
	notes[nr_notes++] =
		(struct note){ mark_state.handler, mark_state.deferred, depth };
	mark_need_extra(MARK_EXTRA_SCOPES);
}

void mark_rt_entered(void)
{
	if (!scopes_matter())
		return;
	unchecked_depth += !mark_rt_depth;
	if (mark_state.handler)
		take_note();
	else
		nr_notes = 0;
}

MARK_ABANDONABLE void mark_rt_end_scopes(const struct mark_handler *handler)
{
	const struct note *newest =
		nr_notes ? newest_within(mark_rt_open_scopes()) : NULL;
	struct note note;

	if (!newest || newest->handler != handler)
		return;
	note = *newest;
	while (mark_state.deferred != note.deferred &&
	       mark_state.deferred != handler->outer.deferred)
		mark_run_newest(mark_this_state());
	for (unsigned int at = mark_rt_open_scopes(); at >= note.depth; at--)
		(mark_rt_leave ?: mark_rt_left)();
}
