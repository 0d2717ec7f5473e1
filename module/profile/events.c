// SPDX-License-Identifier: GPL-2.0-only
/* One kind of perf event, on the threads of a process. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "../compat.h"
#include "../cover.h"
#include "events.h"

/**
 * markpool_events_init() - Prepare events, with none attached yet
 * @events: The events.
 * @profile: Where they are to be recorded.
 * @handler: Called in the thread itself, with preemption off.
 * @counter: What they count, in the kernel as well as in user space.
 * @period: How much of it comes between two calls of @handler.
 */
void markpool_events_init(struct markpool_events *events,
			  struct markpool_profile *profile,
			  perf_overflow_handler_t handler,
			  enum perf_sw_ids counter, u64 period)
{
	events->profile = profile;
	events->handler = handler;
	events->attr = markpool_event_attr(counter, period);
	xa_init_flags(&events->created, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
}

/*
 * Puts an event on one @thread of the profile's process. Returns 0, -ESRCH if
 * the thread is exiting, or -ENOMEM.
 */
int markpool_events_attach(struct markpool_events *events,
			   struct task_struct *thread)
{
	struct perf_event *event;
	u32 id;
	int err;

	event = perf_event_create_kernel_counter(&events->attr, -1, thread,
						 events->handler, events);
	if (IS_ERR(event))
		return PTR_ERR(event);
	err = xa_alloc(&events->created, &id, event, xa_limit_32b, GFP_KERNEL);
	if (err)
		perf_event_release_kernel(event);
	return err;
}

struct attachment {
	struct markpool_cover cover;
	struct markpool_events *events;
};

static struct markpool_events *events_of(struct markpool_cover *cover)
{
	return container_of(cover, struct attachment, cover)->events;
}

/* A second event on a thread that has inherited one would count twice. */
static bool lacks_event(struct markpool_cover *cover,
			struct task_struct *thread)
{
	return !markpool_task_has_event(thread, events_of(cover));
}

static int give_event(struct markpool_cover *cover, struct task_struct *thread)
{
	return markpool_events_attach(events_of(cover), thread);
}

/*
 * Covers the process's threads, present and future. After an error some may
 * have an event. Returns -ENOMEM, or as markpool_cover_threads().
 */
int markpool_events_attach_all(struct markpool_events *events)
{
	const struct markpool_profile *profile = events->profile;
	struct attachment attachment = {
		.cover = { profile->pid, profile->mm, profile->access,
			   lacks_event, give_event },
		.events = events,
	};

	events->attr.inherit = 1;
	events->attr.inherit_thread = 1;
	return markpool_cover_threads(&attachment.cover);
}

/* The sum of the events' counts, including those of threads that have ended. */
u64 markpool_events_total(struct markpool_events *events)
{
	struct perf_event *event;
	u64 enabled, running;
	unsigned long id;
	u64 total = 0;

	xa_for_each(&events->created, id, event)
		total += perf_event_read_value(event, &enabled, &running);
	return total;
}

/* Takes the events off every thread. They can then be attached again. */
void markpool_events_release(struct markpool_events *events)
{
	struct perf_event *event;
	unsigned long id;

	xa_for_each(&events->created, id, event) {
		perf_event_release_kernel(event);
		cond_resched();
	}
	xa_destroy(&events->created);
}
