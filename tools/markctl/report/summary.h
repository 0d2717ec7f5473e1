/* SPDX-License-Identifier: MIT */
/* What a person needs to know of a run, the verdict first. */
#ifndef MARKCTL_REPORT_SUMMARY_H
#define MARKCTL_REPORT_SUMMARY_H

#include <stdio.h>

#include "model.h"

/* The summary shows at most this many notes of a kind, and this many processes. */
#define SUMMARY_NOTES_SHOWN 8

/* Prints the summary. It fits a screen or two, however many findings there are. */
void summary_print(const struct run *run, FILE *out);

/* Prints it without the profile, for a caller that prints the whole profile next. */
void summary_print_checks(const struct run *run, FILE *out);

/* These print what comes before and after the findings and the loops. */
void summary_print_verdict(const struct run *run, FILE *out);
void summary_print_rest(const struct run *run, FILE *out);

/* Prints the end of the verdict's first line: how markctl changed the program. */
void print_conditions(const struct run *run, FILE *out);

#endif /* MARKCTL_REPORT_SUMMARY_H */
