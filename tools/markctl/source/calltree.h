/* SPDX-License-Identifier: MIT */
/* Reads the call trees of <linux/markpool_profile.h>. */
#ifndef MARKCTL_SOURCE_CALLTREE_H
#define MARKCTL_SOURCE_CALLTREE_H

#include "source/frames.h"

/* The events that one node counts, on their way into a run. */
struct calltree_events {
	struct process *process;
	enum event event;
	struct sample sample;
	struct thread thread;
	uint32_t node;
	uint64_t tag;
	uint32_t other; /* its MARKPOOL_NOTE_OTHER, or 0 */
};

struct calltree_source {
	struct code code;
	/* It gets the dropped and the untagged events. Set its start_ns first. */
	struct process *process;
	/*
	 * If not NULL, sees the events of each node that has a tag, and may change
	 * them. Returns whether they are to be added.
	 */
	bool (*tagged)(const struct calltree_source *source,
		       struct calltree_events *events);
};

/* Decodes @frame, which is a MARKPOOL_THREAD(), into a thread called @name. */
struct thread calltree_thread(struct run *run, uint64_t frame,
			      const char *name);

/* Adds @events to their process, and makes their times relative to its start. */
void calltree_add(struct calltree_events *events);

/* Adds the counted nodes in @nodes as samples of @event. */
bool calltree_read(const struct calltree_source *source, enum event event,
		   struct bytes nodes, GError **error);

#endif /* MARKCTL_SOURCE_CALLTREE_H */
