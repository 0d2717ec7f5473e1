/* SPDX-License-Identifier: GPL-2.0-only */
/* Included first in the build of the fat heap that the scheduler steps. */
#ifndef SELFTESTS_HEAP_STEP_H
#define SELFTESTS_HEAP_STEP_H

#include "../scheduler.h"

#define MARK_HEAP_STEP() scheduler_step()

#endif /* SELFTESTS_HEAP_STEP_H */
