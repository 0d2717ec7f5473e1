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
	/* Unique in the list. It outlasts a rebuild, but for an error's. */
	char *name;
	char *message; /* one line */
	char *detail; /* that and more, as the summary has it */
	const char *program; /* the executable's path, or NULL */
	uint32_t stack;
	uint32_t
		other_stack; /* where another thread took or released the lock */
};

/* Of struct finding. It is empty only if `markctl run` passed, with CLEAN. */
GArray *findings_new(const struct run *run);

#endif /* MARKCTL_REPORT_FINDINGS_H */
