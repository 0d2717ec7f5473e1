/* SPDX-License-Identifier: MIT */
/* Narrows a run that is over to some of its threads. */
#ifndef MARKCTL_JUDGE_NARROW_H
#define MARKCTL_JUDGE_NARROW_H

#include "model.h"

/*
 * Removes the samples and loops of the threads whose names match none of @globs,
 * and the processes that are left with nothing. A finding whose thread is not known
 * stays. Adds a refusal for a glob that matches only threads that were not checked,
 * and fails if one matches no thread. Call verdict_settle() afterwards.
 */
bool narrow_to_threads(struct run *run, const char *const *globs,
		       GError **error);

#endif /* MARKCTL_JUDGE_NARROW_H */
