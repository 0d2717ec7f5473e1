/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting, steering and ending the watch on faults and blocking. */
#ifndef MARKPOOL_PROFILE_WATCH_H
#define MARKPOOL_PROFILE_WATCH_H

#include "profile.h"

int markpool_watch_set(struct markpool_profile *profile,
		       struct task_struct *task, enum markpool_phase phase,
		       u32 flags);
void markpool_watch_stop(struct markpool_profile *profile);
void markpool_watch_free(struct markpool_profile *profile);

#endif /* MARKPOOL_PROFILE_WATCH_H */
