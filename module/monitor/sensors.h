/* SPDX-License-Identifier: GPL-2.0-only */
/* What records a monitored thread's page faults, sleeps and system calls. */
#ifndef MARKPOOL_MONITOR_SENSORS_H
#define MARKPOOL_MONITOR_SENSORS_H

#include <linux/perf_event.h>

struct markpool_sensing;

void markpool_sense_populated(const struct markpool_sensing *sensing);
void markpool_sense_fault(struct perf_event *source,
			  struct perf_sample_data *data, struct pt_regs *regs);
void markpool_sense_switch(void *unused, bool preempt, struct task_struct *prev,
			   struct task_struct *next, unsigned int prev_state);
void markpool_sense_syscall(void *unused, struct pt_regs *regs, long number);

#endif /* MARKPOOL_MONITOR_SENSORS_H */
