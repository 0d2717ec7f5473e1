/* SPDX-License-Identifier: MIT */
/* Tasks, times and the spans of a cycle, in words. */
#ifndef MARKCTL_REPORT_SPANS_H
#define MARKCTL_REPORT_SPANS_H

#include "report/words.h"

/* Each function that returns a char * returns one to free. */

/* For people: "waiting for a lock". */
extern const char *const cause_labels[NR_CAUSES];

static inline bool task_is_known(const struct task *task)
{
	return task->tid || task->name || task->idle || task->hidden;
}

static inline const char *cycle_noun(const struct loop *loop)
{
	return loop->scope ? "call" : "cycle";
}

/* "servo", "idle" or "another user's task": a label, with no quotes. */
char *task_name(const struct task *task);

/* `"servo" (SCHED_FIFO 80)`, with its id in front if @with_id. */
void print_task(FILE *out, const struct task *task, bool with_id);
char *task_text(const struct task *task);

/* " at loop.c:42 in update", with @before in front; nothing if it has no stack. */
void print_at(const struct printer *printer, const char *before,
	      uint32_t stack);

/* Says what the span's task did, but not for how long: "preempted by ... at ...". */
void print_span(const struct printer *printer, const struct span *span);
char *span_text(const struct run *run, const struct span *span);

/* As text_time(), but to the microsecond, so that parts can be seen to add up. */
struct short_text exact_time(uint64_t ns);

/* "2027-01-02 03:12:45.123456", in local time. */
struct short_text wall_time(uint64_t wall_ns);

/* "CET (+0100)": the time zone that wall_time() uses for @wall_ns. */
struct short_text wall_zone(uint64_t wall_ns);

#endif /* MARKCTL_REPORT_SPANS_H */
