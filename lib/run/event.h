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

/* Where an event was counted. */
struct event_place {
	struct markpool_tree *tree; /* NULL if it was not */
	uint32_t node;
};

#define EVENT_NOWHERE ((struct event_place){ NULL, 0 })

/* As event_add(), but only finds the node, and counts nothing. */
uint32_t event_locate(struct markpool_event *event, const void *from);

/* The same, for the stack that @node of @tree has. */
uint32_t event_locate_as(struct markpool_event *event,
			 const struct markpool_tree *tree, uint32_t node);

/* Only sets @event's @allowed, by that stack. */
void event_allow_as(struct markpool_event *event,
		    const struct markpool_tree *tree, uint32_t node);

/* Counts @event, which was located at @node, as a call of the function @name. */
struct event_place event_add_call(const struct markpool_event *event,
				  uint32_t node, const char *name);

/* Adds an event that no phase applies to, for the thread that has @slot. */
uint32_t event_note(enum run_kind kind, uint32_t slot, size_t bytes,
		    const void *from);

/* Whether the late policy is to act on @event, which has been added at @node. */
bool event_is_enforced(const struct markpool_event *event, uint32_t node);

/* Brings in part of the record, of which a new child has no page mapped. */
void event_touch(const void *start, size_t bytes);

/* Brings in our own code, so that none of its page faults is counted. */
void event_prepare(void);

#endif /* MARK_RUN_EVENT_H */
