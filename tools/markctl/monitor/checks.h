/* SPDX-License-Identifier: MIT */
/* Which threads of an attached process the module has checked, and for how long. */
#ifndef MARKCTL_MONITOR_CHECKS_H
#define MARKCTL_MONITOR_CHECKS_H

#include "monitor/monitor.h"

/* Adds the checks that have ended to @member's tallies, and frees their slots. */
void checks_collect(struct member *member);

/* The same for all of them, as of its exit_ns. */
void checks_finish(struct member *member);

#endif /* MARKCTL_MONITOR_CHECKS_H */
