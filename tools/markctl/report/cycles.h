/* SPDX-License-Identifier: MIT */
/* Loops and their overruns, in text. */
#ifndef MARKCTL_REPORT_CYCLES_H
#define MARKCTL_REPORT_CYCLES_H

#include "report/words.h"

/* A scope has none, and without the module only a timer has. */
static inline bool loop_has_latency(const struct loop *loop)
{
	return !loop->scope && (loop->by_module || loop->latency.worst_ns);
}

/* "waits in clock_nanosleep at loop.c:42 in main", or where its scope is. */
void print_loop_place(const struct printer *printer, const struct loop *loop);

/* "900 cycles, period 1,000 us, deadline 500 us, 6 overruns" */
void print_loop_terms(FILE *out, const struct loop *loop);

/* For a loop that never met a deadline which was given to all; else NULL. */
const char *deadline_advice(const struct run *run, const struct loop *loop);

/* Sentences on how far its figures hold, with no full stop; to be freed. */
GStrv loop_caveats(const struct loop *loop);

/* How many overruns @cycle stands for, how long it took, and when. */
void print_occasion(FILE *out, const struct cycle *cycle);

/* A blank line, then all that is known of @cycle; if @whole, with every stack. */
void print_cycle(const struct printer *printer, const struct loop *loop,
		 const struct cycle *cycle, bool whole);

/* For the summary: the worst overrun of each cause. */
void print_overruns(const struct printer *printer);

/* For the summary: each loop's figures, and its longest cycle if none overran. */
void print_loops(const struct printer *printer);

/* Each loop with up to @top of its kept cycles, and their whole stacks. */
void print_kept_cycles(const struct printer *printer, unsigned int top);

#endif /* MARKCTL_REPORT_CYCLES_H */
