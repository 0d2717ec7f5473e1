/* SPDX-License-Identifier: MIT */
/* All that keeps a run from passing, as one list, for the formats that CI reads. */
#ifndef MARKCTL_REPORT_FINDINGS_H
#define MARKCTL_REPORT_FINDINGS_H

#include "model.h"

/* The rules that are no kind of event. */
#define RULE_DEADLINE "deadline"
#define RULE_NOT_CHECKED "not-checked"
#define RULE_COMMAND "command"

struct finding {
	const char *rule; /* one of those, or the name of an event */
	bool is_error; /* the check or the command failed, rather than the code */
	/* It is unique in the list, and except for an error it survives a rebuild. */
	char *name;
	char *message; /* one line */
	char *detail; /* several lines, as in the summary */
	const char *program; /* the executable's path, or NULL */
	uint32_t stack;
	uint32_t other_stack; /* where another thread had the lock */
};

/* Of struct finding. It is empty only if `markctl run` passed, with CLEAN. */
GArray *findings_new(const struct run *run);

#endif /* MARKCTL_REPORT_FINDINGS_H */
