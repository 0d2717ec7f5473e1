/* SPDX-License-Identifier: MIT */
/* The part of the verdict that says what was checked, where and on what terms. */
#ifndef MARKCTL_REPORT_COVERED_H
#define MARKCTL_REPORT_COVERED_H

#include <stdio.h>

#include "model.h"

/* Whether markctl left the program its own allocator, and pinned nothing. */
static inline bool only_watched(const struct run *run)
{
	/* A saved run of version 1 names no kinds, and was always pinned. */
	return run->forbid && !run->pin;
}

/*
 * "no allocation after the seal": what a clean run is free of, and where. @others
 * says whether threads that were not checked had events.
 */
void print_absent(const struct run *run, bool others, FILE *out);

/* "6 missed deadlines", if any were, as the first of a list with @others more. */
void print_missed(const struct run *run, unsigned int others, FILE *out);

/* Ends the verdict's first line with how markctl changed the program, if it did. */
void print_conditions(const struct run *run, FILE *out);

/*
 * The next lines: which kinds were checked, on which threads, for how long,
 * and how many calls of scopes and cycles of loops.
 */
void print_covered(const struct run *run, FILE *out);

/* Says how to get rid of the faults that pinning would prevent, if there were any. */
void print_pinning_advice(const struct run *run, FILE *out);

#endif /* MARKCTL_REPORT_COVERED_H */
