/* SPDX-License-Identifier: MIT */
/* A run's findings, each as one line. */
#ifndef MARKCTL_LIVE_LINES_H
#define MARKCTL_LIVE_LINES_H

#include <jansson.h>

#include "seen.h"
#include "model.h"

struct line {
	uint64_t key; /* the same for that finding however the run goes on */
	char *text;
	json_t *details; /* an object */
};

/* Returns a struct line for each finding that is not @known, overruns first. */
GArray *lines_new(const struct run *run, struct seen *known);

#endif /* MARKCTL_LIVE_LINES_H */
