/* SPDX-License-Identifier: MIT */
/* Sites, stacks and rates in words, for the summary and for `show`. */
#ifndef MARKCTL_REPORT_WORDS_H
#define MARKCTL_REPORT_WORDS_H

#include <stdio.h>

#include "report/sites.h"
#include "text.h"

struct printer {
	FILE *out;
	const struct run *run;
	bool colour;
};

enum style {
	STYLE_STRONG = 1,
	STYLE_BAD = 31,
	STYLE_GOOD = 32,
	STYLE_WARY = 33
};

/* Collects what is printed with @printer, which has no colour. */
struct capture {
	struct printer printer;
	char *text;
	size_t length;
};

const struct printer *capture_start(struct capture *capture,
				    const struct run *run);

/* Returns the text, to be freed. */
char *capture_end(struct capture *capture);

/* It uses colour on a terminal, unless NO_COLOR is set. */
struct printer printer_for(const struct run *run, FILE *out);

void print_styled(const struct printer *printer, enum style style,
		  const char *text);

/* "3 page faults" */
void print_amount(const struct printer *printer, uint64_t count,
		  enum event event, enum action action);

/* "dropped, as the record was full: 3 page faults" */
void print_dropped_findings(const struct printer *printer, enum event event);

/* Ends a list of @count items with "and 3 more" and @advice, if it was cut. */
void print_more(FILE *out, guint count, guint shown, const char *advice);

/* "loop.c:42 in update": the frame of @stack that its author would look at. */
void print_place(const struct printer *printer, uint32_t stack);

/* The same, to be freed. */
char *place_text(const struct run *run, uint32_t stack);

/* The command, or else the name of the first process. */
const char *run_title(const struct run *run);

/* "controller (4711)" */
void print_process(const struct printer *printer,
		   const struct process *process);

/* `4711 "servo" (SCHED_FIFO 80)`, or as much of that as is known. */
void print_thread(FILE *out, uint32_t tid, const struct thread *thread);

/* A line: "from  loop (main.cpp:80) < main (main.cpp:99)", if there are any. */
void print_callers(const struct printer *printer, int indent, uint32_t whole);

/* A line for each frame of @first, which is @whole or one of its callers. */
void print_stack(const struct printer *printer, int indent, uint32_t whole,
		 uint32_t first);

/* The place and the amount, with no newline. */
void print_site_line(const struct printer *printer, const struct site *site);

/* The same, followed by what the place called, if anything: ", in printf". */
void print_site_short(const struct printer *printer, const struct site *site);

/* A few lines: the place and amount, the time and threads, callees and callers. */
void print_site_brief(const struct printer *printer, const struct site *site);

/* The same with the whole stack, a frame on each line. */
void print_site_whole(const struct printer *printer, const struct site *site);

/* A line for each profiled process: the samples, the rate and the drops. */
void print_rates(const struct printer *printer);

/* "1,200 samples at 998 Hz, 0 dropped", of all processes; to be freed. */
char *totals_text(const struct run *run, enum event event);

#endif /* MARKCTL_REPORT_WORDS_H */
