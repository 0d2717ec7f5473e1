/* SPDX-License-Identifier: MIT */
/* What the sections of the summary share. summary.c puts them in order. */
#ifndef MARKCTL_REPORT_SECTION_H
#define MARKCTL_REPORT_SECTION_H

#include "report/summary.h"
#include "report/words.h"

#define ASIDES_SHOWN 3

struct summary {
	struct printer printer;
	const struct run *run;
	FILE *out;
	GArray *sites;
	struct forbidden forbidden;
	/* start_line() prints this once, so an empty section has no heading. */
	const char *heading;
};

struct totals {
	uint64_t counts[NR_EVENTS][2]; /* frees are second, and counted apart */
	unsigned int events; /* the EVENT_BIT()s of the events that occurred */
	unsigned int kinds; /* how many of @counts are not 0 */
	const struct site *worst;
};

static inline bool is_finding(const struct summary *summary,
			      const struct site *site)
{
	return sample_fails(&site->sum, site->event, &summary->forbidden);
}

void start_line(struct summary *summary);

/* Adds up the findings of @phase, or else its events that are no findings. */
struct totals add_up(const struct summary *summary, enum phase phase,
		     bool findings);

/* "2 allocations, 2 frees and 1 page fault" */
void print_totals(const struct summary *summary, const struct totals *totals);

/* Lists the worst sites of @event that fail nothing, in @process or else in all. */
void print_asides(struct summary *summary, const struct process *process,
		  enum event event, const char *lead);

/* In headline.c: the verdict, what was checked, and how the command ended. */
void print_headline(const struct summary *summary);

/* In memory.c. Each prints nothing if it does not apply. */
void print_pinning_advice(const struct run *run, FILE *out);
void print_full_heaps(struct summary *summary);
void print_memory(struct summary *summary);

#endif /* MARKCTL_REPORT_SECTION_H */
