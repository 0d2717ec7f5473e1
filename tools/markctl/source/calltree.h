/* SPDX-License-Identifier: MIT */
/* Reads the call trees and object lists of <linux/markpool_profile.h>. */
#ifndef MARKCTL_SOURCE_CALLTREE_H
#define MARKCTL_SOURCE_CALLTREE_H

#include <linux/markpool_profile.h>

#include "input.h"
#include "symbols/symbols.h"

/* The mapping of a fault that raised no event. */
#define CALLTREE_POPULATED "pages populated by a system call"

/* What a frame's index stands for. */
struct calltree_object {
	struct object *symbols;
	bool hidden; /* whether its frames are left out, as they are markctl's */
};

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
	struct symbols *symbols;
	/* Gains the drops, and what has no tag. Set its start_ns beforehand. */
	struct process *process;
	GArray *objects; /* of struct calltree_object */
	/*
	 * If not NULL, sees the events of each node that has a tag, and may change
	 * them. Returns whether they are to be added.
	 */
	bool (*tagged)(const struct calltree_source *source,
		       struct calltree_events *events);
	const struct image *image; /* for the code of --within; or NULL */
};

/* What the list of objects says of the file at @path. */
struct calltree_object calltree_object(struct object *symbols,
				       const char *path);

/* Reads an object list into an array of struct calltree_object, or NULL. */
GArray *calltree_read_objects(struct symbols *symbols, struct bytes list,
			      GError **error);

/* A thread by the values that MARKPOOL_THREAD() takes, and its @name. */
struct thread calltree_thread(struct run *run, uint64_t frame,
			      const char *name);

/* Adds @events to their process. Their first time is still an absolute one. */
void calltree_add(struct calltree_events *events);

/* Adds the counted nodes in @nodes as samples of @event. */
bool calltree_read(const struct calltree_source *source, enum event event,
		   struct bytes nodes, GError **error);

#endif /* MARKCTL_SOURCE_CALLTREE_H */
