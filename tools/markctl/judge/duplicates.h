/* SPDX-License-Identifier: MIT */
/* Makes one finding of a call that several sensors have seen. */
#ifndef MARKCTL_JUDGE_DUPLICATES_H
#define MARKCTL_JUDGE_DUPLICATES_H

#include "model.h"

/*
 * Drops each wait and system call that is part of a call of libc's which fails
 * @run already: the write under a printf(), the futex under a lock, the brk under
 * a malloc(). The finding that stays gets the time of the waits, if it had none.
 */
void duplicates_merge(struct run *run);

#endif /* MARKCTL_JUDGE_DUPLICATES_H */
