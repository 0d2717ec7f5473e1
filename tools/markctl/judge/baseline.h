/* SPDX-License-Identifier: MIT */
/*
 * The entries of allow files that accept one site each, by its signature:
 * "alloc at strdup < log_state < loop < main (2 sites)".
 */
#ifndef MARKCTL_JUDGE_BASELINE_H
#define MARKCTL_JUDGE_BASELINE_H

#include "model.h"

struct baseline;

struct baseline *baseline_new(void);
void baseline_free(struct baseline *baseline);
bool baseline_is_empty(const struct baseline *baseline);

/* Whether @line starts as an entry does, and so is no pattern. */
bool baseline_is_entry(const char *line);

/* @line is such an entry, with no comment and no blank at either end. */
bool baseline_add(struct baseline *baseline, const char *line, GError **error);

/*
 * Moves the findings that entries accept to PHASE_ALLOWED. If @notes, adds a remark
 * for each entry that is stale, or that has more sites than it accepts.
 */
void baseline_apply(const struct baseline *baseline, struct run *run,
		    bool notes);

#endif /* MARKCTL_JUDGE_BASELINE_H */
