/* SPDX-License-Identifier: GPL-2.0-only */
/* Included first in the scheduler test's build of the fat heap. */
#ifndef SELFTESTS_HEAP_STEP_H
#define SELFTESTS_HEAP_STEP_H

void scheduler_step(void);

#define MARK_HEAP_STEP() scheduler_step()

#endif /* SELFTESTS_HEAP_STEP_H */
