/* SPDX-License-Identifier: MIT */
/* What a check writes to standard error: each finding once, and then the verdict. */
#ifndef MARKCTL_LIVE_FOLLOW_H
#define MARKCTL_LIVE_FOLLOW_H

#include "monitor/options.h"
#include "seen.h"

struct follow {
	const struct run_options *options;
	struct seen *printed;
};

struct follow follow_new(const struct run_options *options);

/*
 * With --follow, prints the findings of @run that no snapshot has printed yet.
 * Unless @patient, it gives up on a reader that is stuck, and returns false.
 */
bool follow_findings(const struct follow *follow, const struct run *run,
		     bool patient);

/* Prints @message, unless one of the same @topic has been. It waits for no reader. */
void follow_warn(const struct follow *follow, const char *topic,
		 const char *message);

/* Prints the summary of @run. */
void follow_verdict(const struct follow *follow, const struct run *run);

#endif /* MARKCTL_LIVE_FOLLOW_H */
