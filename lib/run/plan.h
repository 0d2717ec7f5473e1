/* SPDX-License-Identifier: MIT */
/* What markctl asks of this process. */
#ifndef MARK_RUN_PLAN_H
#define MARK_RUN_PLAN_H

#include "run/protocol.h"

/* A copy, as programs clear their environment or write their title over it. */
struct plan {
	char channel[RUN_NAME_LENGTH + RUN_SECRET_LENGTH + 1]; /* or "" */
	char threads[RUN_PATTERNS_MAX]; /* or "" */
	struct when when;
	bool matched; /* whether to check this process at all */
	bool selective; /* whether to check only some of its threads */
	bool holders;
};

/* Reads it on the first call, which can come inside the first malloc(). */
const struct plan *plan(void);

#endif /* MARK_RUN_PLAN_H */
