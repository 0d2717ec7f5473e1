/* SPDX-License-Identifier: GPL-2.0-only */
/* One kind of perf event, on the threads of a process. */
#ifndef MARKPOOL_PROFILE_EVENTS_H
#define MARKPOOL_PROFILE_EVENTS_H

#include <linux/perf_event.h>
#include <linux/xarray.h>

#include "profile.h"

/**
 * struct markpool_events - The perf events that share one handler and purpose
 * @profile: Where the handler records.
 * @handler: The handler, whose context is this structure.
 * @attr: What the events count.
 * @created: Those made here. Threads that inherit theirs are not listed.
 *
 * Its owner serialises the calls below, and frees it no sooner than a grace
 * period after markpool_events_release().
 */
struct markpool_events {
	struct markpool_profile *profile;
	perf_overflow_handler_t handler;
	struct perf_event_attr attr;
	struct xarray created;
};

/* A software event that calls its handler once in each @period of @counter. */
static inline struct perf_event_attr
markpool_event_attr(enum perf_sw_ids counter, u64 period)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = counter,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_ADDR,
		.remove_on_exec = 1,
	};
}

void markpool_events_init(struct markpool_events *events,
			  struct markpool_profile *profile,
			  perf_overflow_handler_t handler,
			  enum perf_sw_ids counter, u64 period);
int markpool_events_attach(struct markpool_events *events,
			   struct task_struct *thread);
int markpool_events_attach_all(struct markpool_events *events);
u64 markpool_events_total(struct markpool_events *events);
void markpool_events_release(struct markpool_events *events);

/*
 * For a handler: the profile to record in, or NULL. An event lasts a little
 * longer than its address space, and what exec loads may be setuid.
 */
static inline struct markpool_profile *
markpool_event_profile(const struct perf_event *event)
{
	const struct markpool_events *events = event->overflow_handler_context;
	struct markpool_profile *profile = events->profile;

	if (current->mm != profile->mm)
		return NULL;
	if (profile->process)
		markpool_process_note_privacy(profile->process);
	else if (!markpool_access_holds(profile->access, current, profile->mm))
		return NULL;
	return profile;
}

#endif /* MARKPOOL_PROFILE_EVENTS_H */
