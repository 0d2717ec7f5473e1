/* SPDX-License-Identifier: MIT */
/* Records each heap call, and applies the late policy to it. */
#ifndef MARK_RUN_POLICY_H
#define MARK_RUN_POLICY_H

#include "run/sensor.h"

/*
 * Comes before an allocation, by the code that @from returns to, and with
 * @pooled from libmark's default pool. Sets errno if it refuses.
 */
bool policy_admit(size_t bytes, const void *from, bool pooled);

/* The same for a free, which is never refused. Keeps errno. */
void policy_freeing(const void *block, const void *from, bool pooled);

/* A system call has just taken that many @faults, with no event for them. */
void policy_populated(struct markpool_event *event, size_t faults,
		      const void *from);

/* For a thread_local destructor that finds the process exiting. */
void policy_exiting(void);

/* Has libmark tell us of the program's own seal, scopes and default pool. */
void policy_start(void);

#endif /* MARK_RUN_POLICY_H */
