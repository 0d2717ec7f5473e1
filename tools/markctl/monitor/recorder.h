/* SPDX-License-Identifier: MIT */
/* A run's flight recorder: its rings, and what their reader asks about the run. */
#ifndef MARKCTL_MONITOR_RECORDER_H
#define MARKCTL_MONITOR_RECORDER_H

#include "cycles/cycles.h"
#include "monitor/monitor.h"

struct recorder {
	struct cycles_host host;
	struct monitor *monitor;
	struct cycles *cycles;
	int fd; /* the module's recorder, or -1 */
	uint64_t matched; /* a bit for each --deadline that met a cycle */
	uint64_t read_ns; /* when its rings were last read */
	bool is_busy; /* whether its rings must be read again soon */
};

/* Quits with the cause if --deadline needs what cannot be had. */
struct recorder *recorder_new(struct monitor *monitor);

void recorder_read(struct recorder *recorder);

#endif /* MARKCTL_MONITOR_RECORDER_H */
