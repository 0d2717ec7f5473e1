/* SPDX-License-Identifier: MIT */
/* The options of a run, as markctl gives them to the preload. */
#ifndef MARK_RUN_PLAN_H
#define MARK_RUN_PLAN_H

#include <common/event.h>
#include <mark/config.h>

/* Lists have one pattern a line. */
#define RUN_PATTERNS_BYTES 1024
#define RUN_PATTERNS_MAX 64

enum when_kind {
	WHEN_CALLED, /* at the program's own mark_seal() */
	WHEN_MAIN,
	WHEN_MANUAL,
	WHEN_REALTIME,
	WHEN_TIME,
};

struct run_plan {
	enum when_kind when;
	uint64_t when_ns; /* the time, or the grace */
	uint64_t shutdown_ns;
	enum mark_late late; /* 0 leaves the program's own seal its policy */
	uint32_t forbidden; /* a bit for each kind that fails the run */
	uint32_t forbidden_in_scope; /* the same, inside a scope */
	uint32_t first_faults; /* see struct markpool_process_slot */
	uint32_t hz;
	bool within; /* threads are checked only if an option selects them */
	bool trace; /* whether ptrace stands in for the module */
	bool timed; /* whether there is a deadline, and so a ring */
	bool pin;
	bool holders;
	bool module;
	bool any_allowed;
	char heap[32];
	char threads[RUN_PATTERNS_BYTES];
};

/* Whether the options check only some of a sealed process's threads. */
static inline bool run_is_selective(const struct run_plan *plan)
{
	return *plan->threads || plan->when == WHEN_REALTIME || plan->within;
}

/* Whether the plan forbids @event, which may yet be allowed or excused. */
static inline bool run_forbids(const struct run_plan *plan,
			       const struct markpool_event *event)
{
	return (event->context == MARKPOOL_CONTEXT_SCOPE ?
			plan->forbidden_in_scope :
			plan->forbidden) &
	       1U << event->kind;
}

#endif /* MARK_RUN_PLAN_H */
