// SPDX-License-Identifier: GPL-2.0-only
/* Frames of C, to put between those of C++. This file is built twice. */
#include "frames.h"

#ifdef __EXCEPTIONS
#define NAME(name) c_##name
#else
#define NAME(name) bare_##name
#endif

void NAME(try)(step_fn *step)
{
	MARK_TRY {
		step();
	}
	MARK_CATCH(mark_constraint_error, e) {
		note("T");
	}
	MARK_END;
}

void NAME(defer)(step_fn *step, void (*call)(void *arg), const char *letter)
{
	MARK_DEFER(call, (void *)letter);

	step();
}

void NAME(protect)(step_fn *step, struct mark_protected *object)
{
	MARK_PROTECTED(object);

	step();
}

void NAME(raise)(void)
{
	mark_raise(mark_constraint_error, "from C");
}
