/* SPDX-License-Identifier: MIT */
/* What a person needs to know of a run, the verdict first. */
#ifndef MARKCTL_REPORT_SUMMARY_H
#define MARKCTL_REPORT_SUMMARY_H

#include <stdio.h>

#include "model.h"

/* Of each kind of note, the summary has only the first so many. */
#define SUMMARY_NOTES_SHOWN 8

/* Fits a screen or two, however much came late. */
void summary_print(const struct run *run, FILE *out);

/* The same without the profile, for one who goes on to print all of that. */
void summary_print_checks(const struct run *run, FILE *out);

/* For a format that shows findings and loops itself: what comes before them... */
void summary_print_verdict(const struct run *run, FILE *out);

/* ...and what comes after. */
void summary_print_rest(const struct run *run, FILE *out);

#endif /* MARKCTL_REPORT_SUMMARY_H */
