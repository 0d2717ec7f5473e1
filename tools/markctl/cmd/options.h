/* SPDX-License-Identifier: MIT */
/* The options of `markctl run`. */
#ifndef MARKCTL_CMD_OPTIONS_H
#define MARKCTL_CMD_OPTIONS_H

#include "judge/allow.h"
#include "run/protocol.h"

/* Each text is NULL unless it was given. Lists have one pattern a line. */
struct run_options {
	const char *heap;
	const char *seal;
	const char *late;
	const char *threads;
	const char *match;
	const char *output;
	struct when when;
	struct allow_list *allow;
	unsigned int hz; /* 0 for no profile */
	bool holders;
};

extern const GOptionEntry run_option_entries[];

/* Quits with the cause if they make no sense, or cannot be met here. */
const struct run_options *run_options_check(void);

#endif /* MARKCTL_CMD_OPTIONS_H */
