/* SPDX-License-Identifier: MIT */
/* Whether the cycles that were timed are enough for a deadline to count as met. */
#ifndef MARKCTL_MONITOR_DEADLINES_H
#define MARKCTL_MONITOR_DEADLINES_H

#include "monitor/recorder.h"

/* Says what was not timed. Where that could hide an overrun, the run cannot pass. */
void deadlines_note_gaps(struct recorder *recorder,
			 const struct cycles_gaps *gaps);

/* Refuses the run for each --deadline that met no cycle. */
void deadlines_note_unmatched(const struct recorder *recorder);

#endif /* MARKCTL_MONITOR_DEADLINES_H */
