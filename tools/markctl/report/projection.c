// SPDX-License-Identifier: MIT
/* A run's stacks, merged by some property of their frames. */
#include "report/projection.h"

/* Where a stack led the last time that it was followed, and from where. */
struct projected {
	uint32_t root;
	uint32_t node;
};

void projection_init(struct projection *projection, const struct run *run,
		     GHashFunc hash, GEqualFunc equal)
{
	projection->run = run;
	tree_init(&projection->tree);
	projection->frames = g_ptr_array_new();
	projection->labels = g_hash_table_new(hash, equal);
	projection->frame_labels = g_new0(uint32_t, run->frames->len);
	projection->stacks = g_new0(struct projected, run->stacks.count);
	projection->pending = g_array_new(false, false, sizeof(uint32_t));
}

void projection_clear(struct projection *projection)
{
	tree_clear(&projection->tree);
	g_ptr_array_unref(projection->frames);
	g_hash_table_unref(projection->labels);
	g_free(projection->frame_labels);
	g_free(projection->stacks);
	g_array_unref(projection->pending);
}

static uint32_t label_of(struct projection *projection,
			 const struct frame *frame)
{
	void *label;

	if (!g_hash_table_lookup_extended(projection->labels, frame, NULL,
					  &label)) {
		label = GUINT_TO_POINTER(projection->frames->len);
		g_hash_table_insert(projection->labels, (void *)frame, label);
		g_ptr_array_add(projection->frames, (void *)frame);
	}
	return GPOINTER_TO_UINT(label);
}

uint32_t projection_push(struct projection *projection, uint32_t node,
			 const struct frame *frame)
{
	return tree_child(&projection->tree, node, label_of(projection, frame));
}

uint32_t projection_map(struct projection *projection, uint32_t root,
			uint32_t stack)
{
	const struct run *run = projection->run;
	struct projected *known = projection->stacks;
	GArray *pending = projection->pending;
	uint32_t node;

	for (; stack && (!known[stack].node || known[stack].root != root);
	     stack = run_caller(run, stack))
		g_array_append_val(pending, stack);
	node = stack ? known[stack].node : root;

	for (guint i = pending->len; i--;) {
		uint32_t *label;

		stack = g_array_index(pending, uint32_t, i);
		label = &projection
				 ->frame_labels[run->stacks.nodes[stack].label];
		if (!*label)
			*label =
				label_of(projection, run_frame(run, stack)) + 1;
		node = tree_child(&projection->tree, node, *label - 1);
		known[stack] = (struct projected){ root, node };
	}
	g_array_set_size(pending, 0);
	return node;
}
