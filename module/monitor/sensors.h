/* SPDX-License-Identifier: GPL-2.0-only */
/* The handlers of a monitor's perf events, whose context is the monitor. */
#ifndef MARKPOOL_MONITOR_SENSORS_H
#define MARKPOOL_MONITOR_SENSORS_H

#include <linux/perf_event.h>

void markpool_sense_fault(struct perf_event *source,
			  struct perf_sample_data *data, struct pt_regs *regs);
void markpool_sense_switch(struct perf_event *source,
			   struct perf_sample_data *data, struct pt_regs *regs);

#endif /* MARKPOOL_MONITOR_SENSORS_H */
