/* SPDX-License-Identifier: MIT */
/* Whether a run passed. */
#ifndef MARKCTL_JUDGE_VERDICT_H
#define MARKCTL_JUDGE_VERDICT_H

#include "model.h"

/* The exit status when the program succeeded and something came late. */
#define EXIT_LATE 3

enum verdict {
	VERDICT_UNSEALED, /* no check was asked for, and none took place */
	VERDICT_CLEAN,
	VERDICT_LATE,
	VERDICT_NOT_CHECKED, /* the run has a NOTE_REFUSAL */
	VERDICT_NONE, /* it is a profile, and knows nothing of allocations */
	NR_VERDICTS
};

extern const char *const verdict_names[NR_VERDICTS];

/* How many events of @process, of one kind, fail @run. Dropped ones count. */
uint64_t verdict_count(const struct run *run, const struct process *process,
		       enum event event);

/* Whether @process has an event that fails @run. */
bool verdict_came_late(const struct run *run, const struct process *process);

enum verdict run_verdict(const struct run *run);

/*
 * A run with a NOTE_DOUBT may fail by its findings, but never passes. So each is
 * listed as unchecked if something came late, and else as a refusal. Call this
 * again after removing findings.
 */
void verdict_settle(struct run *run);

/*
 * 125 for VERDICT_NOT_CHECKED. Otherwise the command's own status, or 128 and
 * its signal, but EXIT_LATE if that is 0 and something came late. The status of
 * a command that --for has stopped counts as 0.
 */
int run_exit_status(const struct run *run);

#endif /* MARKCTL_JUDGE_VERDICT_H */
