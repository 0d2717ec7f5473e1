/* SPDX-License-Identifier: MIT */
/* A run's stacks, merged by some property of their frames. */
#ifndef MARKCTL_REPORT_PROJECTION_H
#define MARKCTL_REPORT_PROJECTION_H

#include "model.h"

/* Stacks are one path in @tree if @equal holds for each pair of frames. */
struct projection {
	const struct run *run;
	struct tree tree;
	GPtrArray *frames; /* by label, the first frame that had it */

	GHashTable *labels; /* from a frame to its label */
	uint32_t *frame_labels; /* by the run's label: ours plus one, or 0 */
	struct projected *stacks; /* by the run's node */
	GArray *pending;
};

void projection_init(struct projection *projection, const struct run *run,
		     GHashFunc hash, GEqualFunc equal);
void projection_clear(struct projection *projection);

/* The child of @node for @frame, which must last as long as @projection. */
uint32_t projection_push(struct projection *projection, uint32_t node,
			 const struct frame *frame);

/* The node that the run's @stack reaches, when followed from @root. */
uint32_t projection_map(struct projection *projection, uint32_t root,
			uint32_t stack);

#endif /* MARKCTL_REPORT_PROJECTION_H */
