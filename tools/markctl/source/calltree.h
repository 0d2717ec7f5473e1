/* SPDX-License-Identifier: MIT */
/* Reads the call trees and object lists of <linux/markpool_profile.h>. */
#ifndef MARKCTL_SOURCE_CALLTREE_H
#define MARKCTL_SOURCE_CALLTREE_H

#include <linux/markpool_profile.h>

#include "input.h"
#include "symbols/symbols.h"

/* The mapping of a fault that raised no event. */
#define CALLTREE_POPULATED "pages populated by a system call"

struct calltree_source {
	struct symbols *symbols;
	/* Gains the samples, threads and drops. Set its start_ns beforehand. */
	struct process *process;
	struct bytes objects;
	/*
	 * If not NULL, sees each sample that has a tag, once it is complete, and
	 * may change it. Returns its event, or NR_EVENTS to leave it out.
	 */
	enum event (*tagged)(struct process *process, struct sample *sample,
			     uint64_t tag);
};

/* Adds the counted nodes in @nodes as samples of @event. */
bool calltree_read(const struct calltree_source *source, enum event event,
		   struct bytes nodes, GError **error);

#endif /* MARKCTL_SOURCE_CALLTREE_H */
