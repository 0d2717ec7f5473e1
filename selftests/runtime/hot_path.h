/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that promises no system call, no allocation and no fault. */
#ifndef RUNTIME_HOT_PATH_H
#define RUNTIME_HOT_PATH_H

#include "support.h"

static struct mark_protected hot_object;

static inline void use_everything_and_raise(void *bytes)
{
	MARK_FRAME;
	MARK_SS_SCOPE;
	MARK_PROTECTED(&hot_object);

	MARK_AWAIT(&hot_object, bytes);
	memset(mark_alloca((size_t)bytes), 1, (size_t)bytes);
	memset(mark_ss_alloc((size_t)bytes), 1, (size_t)bytes);
	recurse((size_t)bytes / 256);
	mark_raise(mark_constraint_error, "%s",
		   mark_ss_printf("%d %f", 1, 2.5));
}

/* Takes @bytes of each stack. Returns whether the raise came through. */
static inline bool run_hot_path(size_t bytes)
{
	MARK_TRY {
		struct mark_occurrence e =
			outcome(use_everything_and_raise, (void *)bytes);

		mark_reraise(&e);
	}
	MARK_CATCH(mark_constraint_error, e) {
		return !strcmp(e->message, "1 2.500000");
	}
	MARK_END;
}

#endif /* RUNTIME_HOT_PATH_H */
