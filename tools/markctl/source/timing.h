/* SPDX-License-Identifier: MIT */
/* Gives a run the loops that its flight recorder has found. */
#ifndef MARKCTL_SOURCE_TIMING_H
#define MARKCTL_SOURCE_TIMING_H

#include "monitor/recorder.h"
#include "symbols/symbols.h"

/* Names their stacks, and notes what they leave out. */
void timing_read(struct recorder *recorder, struct symbols *symbols);

#endif /* MARKCTL_SOURCE_TIMING_H */
