/* SPDX-License-Identifier: MIT */
/* Follows the code that an attached process has mapped, and tells the module. */
#ifndef MARKCTL_MONITOR_LIBRARIES_H
#define MARKCTL_MONITOR_LIBRARIES_H

#include "monitor/monitor.h"

/* The result lasts for good, as frames are named after the process has ended. */
struct libraries *libraries_new(struct member *member);

/* Looks at the mappings again, if they may have changed and that is due. */
void libraries_refresh(struct libraries *libraries);

/* A bare address in code that we heard of later becomes a frame of that code. */
uint64_t libraries_resolve(const struct libraries *libraries, uint64_t frame);

#endif /* MARKCTL_MONITOR_LIBRARIES_H */
