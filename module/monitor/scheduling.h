/* SPDX-License-Identifier: GPL-2.0-only */
/* What tells a recorder of sleeps, wake-ups and switches. */
#ifndef MARKPOOL_MONITOR_SCHEDULING_H
#define MARKPOOL_MONITOR_SCHEDULING_H

#include <linux/hrtimer.h>

#include "../compat.h"
#include "sensing.h"

void markpool_record_departure(struct markpool_sensing *sensing, bool preempt,
			       unsigned int state);
void markpool_record_switch(struct task_struct *prev,
			    const struct markpool_member *leaving,
			    struct task_struct *next,
			    struct markpool_member *arriving, u64 now);
void markpool_record_choice(unsigned long recorders);

void markpool_record_waking(void *unused, struct task_struct *task);
void markpool_record_migration(void *unused, struct task_struct *task, int cpu);
void markpool_record_boost(void *unused, struct task_struct *task,
			   struct task_struct *donor);
void markpool_record_timer(void *unused, struct hrtimer *timer,
			   MARKPOOL_TIMER_NOW(now));
void markpool_record_timer_end(void *unused, struct hrtimer *timer);

#endif /* MARKPOOL_MONITOR_SCHEDULING_H */
