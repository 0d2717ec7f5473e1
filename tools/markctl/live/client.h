/* SPDX-License-Identifier: MIT */
/* Asks the markctl that checks a process for what it has found so far. */
#ifndef MARKCTL_LIVE_CLIENT_H
#define MARKCTL_LIVE_CLIENT_H

#include "model.h"

/*
 * Returns the whole run that @pid belongs to or is the markctl of, for run_free().
 * Returns NULL and sets *@error if the run cannot be read. Returns NULL with no
 * error if no markctl is checking @pid.
 */
struct run *live_run(uint32_t pid, GError **error);

/* Returns an array that owns each live struct run that this user may see. */
GPtrArray *live_runs(void);

#endif /* MARKCTL_LIVE_CLIENT_H */
