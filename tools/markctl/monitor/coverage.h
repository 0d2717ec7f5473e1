/* SPDX-License-Identifier: MIT */
/* How much of a run was checked, and whether that is enough for it to pass. */
#ifndef MARKCTL_MONITOR_COVERAGE_H
#define MARKCTL_MONITOR_COVERAGE_H

#include "monitor/monitor.h"

/* Whether @member ended soon enough after its signal number @signal. */
bool coverage_is_shutdown(const struct member *member, uint32_t signal);

/* What the preload's dropped events count as, since their kind is lost. */
enum event coverage_dropped_kind(const struct run *run);

/* Says whether @process was sealed, and notes what its check left out. */
void coverage_describe(struct process *process, const struct member *member);

/*
 * Excuses what is allowed or is teardown. Then notes each check that was asked
 * for and did not happen, and lets no run with a doubt pass.
 */
void coverage_judge(struct monitor *monitor);

#endif /* MARKCTL_MONITOR_COVERAGE_H */
