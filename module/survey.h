/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of the caller's mappings, as the process seal sees them. */
#ifndef MARKPOOL_SURVEY_H
#define MARKPOOL_SURVEY_H

#include <linux/types.h>

/**
 * struct markpool_span - One mapping
 * @start: Its address.
 * @end: Its end.
 * @needed_from: Pages below this are worth holding only if they are resident.
 *	It is @start for all but the stacks of threads.
 * @gap: The &enum markpool_gap_reason if it cannot be held at all, or 0.
 * @read_only: It is mapped without write access.
 * @guarded: It is anonymous memory right above a guard, as a stack would be.
 * @stack: It is a stack.
 */
struct markpool_span {
	unsigned long start;
	unsigned long end;
	unsigned long needed_from;
	u8 gap;
	bool read_only;
	bool guarded;
	bool stack;
};

/**
 * struct markpool_survey - The mappings that no pool has seen to
 * @spans: By address.
 * @nr_spans: How many.
 */
struct markpool_survey {
	struct markpool_span *spans;
	unsigned int nr_spans;
};

int markpool_survey_create(struct markpool_survey *survey,
			   u64 thread_stack_bytes);
void markpool_survey_destroy(struct markpool_survey *survey);

#endif /* MARKPOOL_SURVEY_H */
