// SPDX-License-Identifier: GPL-2.0-only
/* One kind of perf event, on the threads of a process. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "../compat.h"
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

/**
 * markpool_events_attach() - Put an event on one thread
 * @events: The events.
 * @thread: A thread of the caller's process.
 *
 * Return: 0, -ESRCH if the thread is exiting, or -ENOMEM.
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

/* A second event on a thread that has inherited one would count twice. */
static bool needs_event(const struct markpool_events *events,
			struct task_struct *thread)
{
	const struct perf_event_context *context;
	const struct perf_event *event;

	if (thread->flags & PF_EXITING)
		return false;
	context = markpool_perf_context(thread);
	if (!context)
		return true;
	list_for_each_entry_rcu(event, &context->event_list, event_entry)
		if (event->overflow_handler_context == events)
			return false;
	return true;
}

/* Returns 1 if it had to let go of the list, 0 if not, or a negative errno. */
static int attach_pass(struct markpool_events *events)
{
	struct task_struct *thread;
	int result = 0;

	rcu_read_lock();
	for_each_thread(current, thread) {
		bool listed;
		int err;

		if (!needs_event(events, thread))
			continue;
		get_task_struct(thread);
		rcu_read_unlock();
		err = markpool_events_attach(events, thread);
		cond_resched();
		rcu_read_lock();
		listed = pid_alive(thread);
		put_task_struct(thread);

		result = err && err != -ESRCH ? err : 1;
		if (result < 0 || !listed)
			break;
	}
	rcu_read_unlock();
	return result;
}

/**
 * markpool_events_attach_all() - Cover the caller's threads, present and future
 * @events: The events. After an error some threads may have one.
 *
 * Return: 0, -ENOMEM or -EINTR.
 */
int markpool_events_attach_all(struct markpool_events *events)
{
	int result;

	events->attr.inherit = 1;
	events->attr.inherit_thread = 1;
	/* A thread that has no event yet may start another meanwhile. */
	do {
		if (fatal_signal_pending(current))
			return -EINTR;
		result = attach_pass(events);
	} while (result > 0);
	return result;
}

/**
 * markpool_events_total() - Add up the counts, of ended threads too
 * @events: The events.
 *
 * Return: The sum.
 */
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

/**
 * markpool_events_release() - Take the events off every thread
 * @events: The events, which can then be attached again.
 */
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
