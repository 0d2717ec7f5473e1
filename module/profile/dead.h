/* SPDX-License-Identifier: GPL-2.0-only */
/* The profiles of processes that have ended, kept within a bound per user. */
#ifndef MARKPOOL_PROFILE_DEAD_H
#define MARKPOOL_PROFILE_DEAD_H

#include "profile.h"

/* Runs one item at a time, and so guards the list of the dead. */
extern struct workqueue_struct *markpool_dead_queue;

void markpool_dead_add(struct markpool_profile *profile);
void markpool_dead_discard(struct markpool_profile *profile);
int markpool_dead_init(void (*evict)(struct markpool_profile *profile));
void markpool_dead_exit(void);

#endif /* MARKPOOL_PROFILE_DEAD_H */
