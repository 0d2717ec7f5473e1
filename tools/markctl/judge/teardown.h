/* SPDX-License-Identifier: MIT */
/* Tells the teardown of a thread from its work, by the stack. */
#ifndef MARKCTL_JUDGE_TEARDOWN_H
#define MARKCTL_JUDGE_TEARDOWN_H

#include "model.h"

/*
 * Moves the frees and page faults of a thread's teardown from PHASE_CHECKED and
 * PHASE_WARM_UP to PHASE_SHUTDOWN. What a stack leaves in doubt stays as it is.
 * The frames must have come from symbols_push(), and not from a saved run.
 */
void teardown_excuse(struct run *run);

#endif /* MARKCTL_JUDGE_TEARDOWN_H */
