// SPDX-License-Identifier: MIT
/*
 * Records each heap call, and applies the late policy to it.
 *
 * A program's own mark_seal() enforces its own policy, as it would alone, unless
 * the plan has one to put in its place.
 */
#include "run/policy.h"

#include <errno.h>
#include <mark/operations.h>

#include "core/error.h"
#include "kernel/region.h"
#include "run/event.h"
#include "run/holders.h"
#include "run/scopes.h"
#include "run/threads.h"
#include "seal/late.h"

static bool relaxed;

/* libc is about to free its record of our own thread_local destructor. */
static MARK_TLS bool own_free_follows;

/* What will become of a late allocation by this thread. */
static enum mark_late policy_now(bool pooled)
{
	enum mark_late own = mark_no_alloc_depth ? mark_late.scope_policy :
						   mark_late.policy;
	enum mark_late policy = sensor.plan.late;

	if (!policy || own == MARK_LATE_REUSE)
		policy = pooled && own ? own : MARK_LATE_REPORT;
	if (policy != MARK_LATE_REUSE)
		return policy;
	if (mark_no_alloc_depth)
		return MARK_LATE_FAIL;
	return pooled ? MARK_LATE_REUSE : MARK_LATE_REPORT;
}

/* A thread that was refused its priority is checked, but its seal spares it. */
static bool is_spared(void)
{
	BYPASS;

	return mark_late_spares();
}

bool policy_admit(size_t bytes, const void *from, bool pooled)
{
	struct markpool_event event = event_begin(RUN_ALLOC);
	bool late = markpool_event_is_late(&event);
	enum mark_late policy;
	uint32_t node;

	if (!event.phase)
		return true;
	policy = policy_now(pooled);
	if (policy == MARK_LATE_REUSE) {
		if (sensor.plan.late == MARK_LATE_REUSE)
			mark_region_freeze(late);
		return true;
	}
	if (late && policy == MARK_LATE_FAIL &&
	    (sensor.plan.late || !is_spared()))
		event.kind = RUN_REFUSED;
	node = event_add(&event, bytes, from);
	if (!sensor.plan.late || !late)
		return true;
	if (policy != MARK_LATE_REPORT && !event_is_enforced(&event, node))
		return true;
	if (mark_late_admit(policy, bytes))
		return true;
	errno = ENOMEM;
	return false;
}

void policy_freeing(const void *block, const void *from, bool pooled)
{
	struct markpool_event event = event_begin(RUN_FREE);
	uint32_t node;

	if (sensor.plan.holders)
		holders_remove(block);
	if (mark_unlikely(own_free_follows)) {
		own_free_follows = false;
		return;
	}
	if (!event.phase || event.thread->ending ||
	    policy_now(pooled) == MARK_LATE_REUSE)
		return;
	node = event_add(&event, 0, from);
	if (sensor.plan.late == MARK_LATE_ABORT &&
	    event_is_enforced(&event, node))
		mark_die("free %s", mark_late_where());
}

void policy_populated(struct markpool_event *event, size_t faults,
		      const void *from)
{
	uint32_t node = event_add(event, faults, from);

	if (sensor.plan.late == MARK_LATE_ABORT &&
	    event_is_enforced(event, node))
		mark_die("%zu page faults in a system call after the seal",
			 faults);
}

static void describe_full_pool(size_t bytes, const void *from)
{
	struct run_process *process = sensor.process;
	struct mark_pool_stats stats;

	processes_publish_pool();
	mark_pool_stats(mark_default.target, &stats);
	process->full_request_bytes = bytes;
	process->full_free_bytes = stats.free;
	process->full_largest_bytes = stats.largest_free;
	event_note(RUN_FOUND_FULL, self.local.slot, bytes, from);
}

static void found_full(size_t bytes, const void *from)
{
	struct markpool_event event = event_begin(RUN_REFUSED);

	if (self.local.bypass || !self.local.slot)
		return;
	if (!sensor.process->full_count++)
		describe_full_pool(bytes, from);
	/* Under reuse, this is the one way for an allocation to be late. */
	if (event.phase && policy_now(true) == MARK_LATE_REUSE)
		event_add(&event, bytes, from);
}

/* Whether the program called the pool itself: malloc() is recorded already. */
static bool is_direct(void)
{
	return !self.in_allocator && self.thread->attention;
}

static bool pool_admit(size_t bytes)
{
	if (is_direct() && !policy_admit(bytes, CALLER, true))
		return false;
	return sensor.plan.late || mark_late_admit_alone(bytes);
}

static void pool_served(void *block, size_t bytes)
{
	if (!block)
		found_full(bytes, CALLER);
	else if (is_direct())
		holders_add(block, bytes, CALLER);
}

static void pool_freeing(void *block)
{
	if (is_direct())
		policy_freeing(block, CALLER, true);
}

static enum mark_late sealing(enum mark_late policy)
{
	if (threads_know_self() && self.thread->counting)
		sensor_request(RUN_REVIEW, 0);
	bypass_begin();
	self.thread->counting = false;
	if (!sensor.plan.late || policy == MARK_LATE_REUSE)
		return policy;
	relaxed = policy != sensor.plan.late;
	return MARK_LATE_REPORT;
}

static void sealed(int error)
{
	struct run_message message = { .kind = RUN_SEALED };

	if (error) {
		sensor_tell(RUN_REFUSE, "%s", mark_last_error());
	} else {
		processes_publish_pool();
		processes_note_module();
		sensor.process->reuses = mark_late.policy == MARK_LATE_REUSE &&
					 mark_default.serves_malloc;
		threads_follow_seal(mark_late.realtime_only);
		mark_seal_stats(&message.sealed.held);
		/* markctl may have begun a count while the seal was under way. */
		self.thread->counting = false;
		message.sealed.relaxed = relaxed;
		sensor_ask(&message);
	}
	bypass_end(NULL);
}

static void entering_scope(void)
{
	if (!threads_know_self() || self.thread->attention & ATTENTION_ALWAYS)
		return;
	self.thread->attention |= ATTENTION_ALWAYS;
	sensor.process->scoped = true;
}

void policy_exiting(void)
{
	/* The main thread may be ending alone. */
	if (self.local.bypass)
		return;
	processes_exiting();
	/* Keep that free out of the record, on the slow path or on the fast one. */
	own_free_follows = self.thread->attention;
	self.thread->calls[1] -= !own_free_follows;
}

void policy_start(void)
{
	static const struct mark_supervisor supervisor = {
		.observer = { pool_admit, pool_served, pool_freeing },
		.sealing = sealing,
		.sealed = sealed,
		.exiting = policy_exiting,
		.shutting_down = processes_exiting,
		.entering_scope = entering_scope,
		.allowing = scopes_allow,
	};

	if (mark_late.policy || mark_late.scope_policy)
		sensor_tell(
			RUN_REFUSE,
			"a library's constructor sealed it before markctl could watch");
	mark_late.supervisor = &supervisor;
	mark_default_observe(&supervisor.observer);
}
