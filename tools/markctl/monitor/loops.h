/* SPDX-License-Identifier: MIT */
/* Gives a run the loops that its flight recorder has found. */
#ifndef MARKCTL_MONITOR_LOOPS_H
#define MARKCTL_MONITOR_LOOPS_H

#include "monitor/recorder.h"
#include "symbols/symbols.h"

/* Names their stacks, and notes what they leave out. */
void loops_gather(struct recorder *recorder, struct symbols *symbols);

#endif /* MARKCTL_MONITOR_LOOPS_H */
