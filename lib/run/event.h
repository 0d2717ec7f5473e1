/* SPDX-License-Identifier: MIT */
/* The one way by which the preload adds an event to the record. */
#ifndef MARK_RUN_EVENT_H
#define MARK_RUN_EVENT_H

#include "run/sensor.h"

/*
 * An event of @kind by the calling thread, now. Its phase is MARKPOOL_PHASE_NONE
 * if there is nothing to record.
 */
struct markpool_event event_begin(enum run_kind kind);

/*
 * Counts @event, of @bytes, at the stack that starts at the return address @from,
 * or with NULL at none. Sets its @allowed. Returns its node in its tree, or
 * MARKPOOL_NO_NODE if that is full.
 */
uint32_t event_add(struct markpool_event *event, size_t bytes,
		   const void *from);

/* Adds an event that no phase applies to, for the thread that has @slot. */
uint32_t event_note(enum run_kind kind, uint32_t slot, size_t bytes,
		    const void *from);

/* Whether the late policy is to act on @event, which has been added at @node. */
bool event_is_enforced(const struct markpool_event *event, uint32_t node);

/* Brings in our own code, so that none of its page faults is counted. */
void event_prepare(void);

#endif /* MARK_RUN_EVENT_H */
