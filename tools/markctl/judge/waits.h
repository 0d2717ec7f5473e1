/* SPDX-License-Identifier: MIT */
/* Tells the waits that make up a loop's cycle from those that break into it. */
#ifndef MARKCTL_JUDGE_WAITS_H
#define MARKCTL_JUDGE_WAITS_H

#include "model.h"

/*
 * Moves the waits of real-time code that are no findings, and their system calls,
 * out of PHASE_CHECKED. It leaves those in scopes alone.
 */
void waits_excuse(struct run *run);

/* Whether a sleep at @stack is for a lock, going by the names of its functions. */
bool waits_is_for_lock(const struct run *run, uint32_t stack);

/*
 * A wait gets its length when it ends. For a process that is still running, this
 * times those that have yet to end for the first time.
 */
void waits_time_open(struct run *run);

#endif /* MARKCTL_JUDGE_WAITS_H */
