// SPDX-License-Identifier: MIT
/* Judges each call on the default pool, and records those that matter. */
#include "run/watcher.h"

#include <mark/operations.h>
#include <unistd.h>

#include "core/error.h"
#include "run/channel.h"
#include "run/check.h"
#include "run/events.h"
#include "run/holders.h"
#include "run/selection.h"
#include "seal/late.h"

MARK_TLS struct activity activity;

/* Until our fork handler has run, a child still has its parent's record. */
static bool concerns_record(void)
{
	return record && !activity.ours &&
	       !(activity.forking && gettid() != own_tid());
}

static inline enum markpool_phase phase_of_thread(void)
{
	enum markpool_phase phase;

	if (mark_unlikely(record->signalled_ns))
		check_shut_down();
	phase = selection_phase();
	if (phase != MARKPOOL_PHASE_UNCHECKED &&
	    (record->shutdown_ns || activity.ending))
		return MARKPOOL_PHASE_SHUTDOWN;
	return phase;
}

/* How to judge what this thread does now; NONE if it is not to be recorded. */
static enum markpool_phase phase_now(void)
{
	if (!concerns_record())
		return MARKPOOL_PHASE_NONE;
	if (mark_no_alloc_depth)
		return MARKPOOL_PHASE_LATE;
	return record->policy ? phase_of_thread() : MARKPOOL_PHASE_NONE;
}

static enum mark_late policy_now(void)
{
	return mark_no_alloc_depth ? mark_late.scope_policy : record->policy;
}

static void note(enum markpool_phase phase, enum record_tag tag, size_t bytes,
		 const void *from)
{
	const struct event event = { phase == MARKPOOL_PHASE_LATE ?
					     RECORD_LATE :
					     RECORD_EXCUSED,
				     phase, tag, bytes, from };

	events_add(&event);
}

bool watcher_admit(size_t bytes)
{
	enum markpool_phase phase = phase_now();
	bool late = phase == MARKPOOL_PHASE_LATE;
	enum mark_late policy;

	if (!phase)
		return true;
	policy = policy_now();
	if (policy == MARK_LATE_REUSE)
		return true;
	note(phase,
	     late && policy == MARK_LATE_FAIL ? RECORD_REFUSED : RECORD_SERVED,
	     bytes, __builtin_return_address(0));
	return !late || mark_late_admit(policy, bytes);
}

void watcher_freeing(void *block)
{
	enum markpool_phase phase = phase_now();

	if (concerns_record())
		holders_remove(block);
	if (!phase || activity.ending || activity.reaping ||
	    policy_now() == MARK_LATE_REUSE)
		return;
	note(phase, RECORD_FREED, 0, __builtin_return_address(0));
	if (phase == MARKPOOL_PHASE_LATE && policy_now() == MARK_LATE_ABORT)
		mark_die("free %s", mark_late_where());
}

static void describe_full_pool(size_t bytes, const void *from)
{
	const struct event event = { RECORD_FIRSTS, MARKPOOL_PHASE_LATE,
				     RECORD_FOUND_FULL, bytes, from };
	struct mark_pool_stats stats;

	mark_pool_stats(mark_default_target(), &stats);
	record->full_request_bytes = bytes;
	record->full_free_bytes = stats.free;
	record->full_largest_bytes = stats.largest_free;
	if (!record->policy)
		events_prepare();
	events_add(&event);
}

static void found_full(size_t bytes, const void *from)
{
	enum markpool_phase phase = phase_now();

	if (concerns_record() && !record->full_count++)
		describe_full_pool(bytes, from);
	/* Under reuse, this is the one way for an allocation to be late. */
	if (phase && policy_now() == MARK_LATE_REUSE)
		note(phase, RECORD_REFUSED, bytes, from);
}

void watcher_served(void *block, size_t bytes)
{
	if (!block)
		found_full(bytes, __builtin_return_address(0));
	else if (concerns_record())
		holders_add(block, bytes, __builtin_return_address(0));
}

/* A scope forbids allocation alone. */
bool watcher_minds_faults(void)
{
	return concerns_record() && record->module && record->sealed_ns &&
	       phase_of_thread() == MARKPOOL_PHASE_LATE;
}

void watcher_populated(size_t faults)
{
	note(MARKPOOL_PHASE_LATE, RECORD_POPULATED, faults,
	     __builtin_return_address(0));
	if (record->policy == MARK_LATE_ABORT)
		mark_die("%zu page faults in a system call after the seal",
			 faults);
}
