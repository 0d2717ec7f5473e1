/* SPDX-License-Identifier: MIT */
/* Asks the markctl that checks a process for what it has found so far. */
#ifndef MARKCTL_LIVE_CLIENT_H
#define MARKCTL_LIVE_CLIENT_H

#include "model.h"

/*
 * The whole run that @pid belongs to, or that it is the markctl of, for run_free().
 * NULL with *@error set if it is not to be had, and with none if no markctl is
 * checking @pid.
 */
struct run *live_run(uint32_t pid, GError **error);

/* Of struct run: each that is going, and that this user may see. It owns them. */
GPtrArray *live_runs(void);

#endif /* MARKCTL_LIVE_CLIENT_H */
