// SPDX-License-Identifier: MIT
/* One event of a run as a call tree of functions, laid out for a single pass. */
#include "report/view.h"

#include "report/projection.h"

struct builder {
	struct projection merged;
	GArray *weights; /* of uint64_t, by node of @merged */
	GPtrArray *headings; /* of struct frame */
	GStringChunk *names;
};

/* Where a node of the merged tree goes in the view. */
struct placement {
	uint64_t total;
	uint32_t descendants;
	uint32_t filled; /* how many of those have their place */
	uint32_t position; /* among its parent's descendants, then in all */
	uint32_t depth;
};

static guint function_hash(const void *key)
{
	const struct frame *frame = key;

	return frame->function ? g_direct_hash(frame->function) : frame->entry;
}

static gboolean function_equal(const void *a, const void *b)
{
	const struct frame *left = a, *right = b;

	return left->function == right->function &&
	       left->object == right->object &&
	       (left->function || left->entry == right->entry);
}

static uint32_t push_heading(struct builder *builder, uint32_t node,
			     const char *name)
{
	g_autofree char *text = g_strdup_printf("[%s]", name);
	struct frame *heading = g_new0(struct frame, 1);

	heading->function = g_string_chunk_insert_const(builder->names, text);
	g_ptr_array_add(builder->headings, heading);
	return projection_push(&builder->merged, node, heading);
}

static void add_samples(struct builder *builder, uint32_t root,
			const GArray *samples, enum event event)
{
	uint32_t roots[NR_PHASES] = { [PHASE_CHECKED] = root };
	GArray *weights = builder->weights;

	for_each_item(const struct sample, sample, samples) {
		uint64_t weight = sample_weight(sample, event);
		uint32_t stack = stack_of_interest(builder->merged.run,
						   sample->stack, event);
		uint32_t node;

		if (!weight)
			continue;
		if (sample->phase != PHASE_CHECKED && !roots[sample->phase])
			roots[sample->phase] = push_heading(
				builder, root, phase_names[sample->phase]);
		node = roots[sample->phase];
		node = stack ? projection_map(&builder->merged, node, stack) :
			       push_heading(builder, node, "no stack");
		if (node >= weights->len)
			g_array_set_size(weights,
					 builder->merged.tree.capacity);
		g_array_index(weights, uint64_t, node) += weight;
	}
}

static void merge(struct builder *builder, const struct run *run,
		  enum event event)
{
	unsigned int involved = 0;

	for_each_process(process, run)
		involved += process->samples[event]->len > 0;
	for_each_process(process, run) {
		uint32_t root = TREE_ROOT;

		if (involved > 1 && process->samples[event]->len)
			root = push_heading(builder, root,
					    process->name ?: "process");
		add_samples(builder, root, process->samples[event], event);
	}
	g_array_set_size(builder->weights, builder->merged.tree.count);
}

struct labelled {
	struct function function;
	uint32_t label;
};

static int compare_labelled(const void *a, const void *b)
{
	const struct labelled *left = a, *right = b;

	return strcmp(left->function.name, right->function.name) ?:
		       g_strcmp0(left->function.object, right->function.object);
}

/* Returns, for each label, its function's index in the view. */
static uint32_t *add_functions(struct view *view, const GPtrArray *frames)
{
	g_autoptr(GArray)
		all = g_array_new(false, false, sizeof(struct labelled));
	uint32_t *indices = g_new(uint32_t, frames->len);

	for (guint label = 0; label < frames->len; label++) {
		const struct frame *frame = frames->pdata[label];
		struct labelled entry = { { frame_function(frame),
					    frame->object, frame_owner(frame) },
					  label };

		g_array_append_val(all, entry);
	}
	g_array_sort(all, compare_labelled);
	for_each_item(const struct labelled, entry, all) {
		indices[entry->label] = view->functions->len;
		g_array_append_val(view->functions, entry->function);
	}
	return indices;
}

/* Orders all siblings at once, by going through the nodes function by function. */
static void place_siblings(struct placement *places, const struct tree *tree,
			   const uint32_t *indices, uint32_t function_count)
{
	g_autofree uint32_t *first = g_new0(uint32_t, function_count);
	g_autofree uint32_t *next = g_new(uint32_t, tree->count);

	for (uint32_t node = 1; node < tree->count; node++) {
		uint32_t function = indices[tree->nodes[node].label];

		next[node] = first[function];
		first[function] = node;
	}
	for (uint32_t function = 0; function < function_count; function++) {
		for (uint32_t node = first[function]; node; node = next[node]) {
			struct placement *parent =
				&places[tree->nodes[node].parent];

			places[node].position = parent->filled;
			parent->filled += places[node].descendants + 1;
		}
	}
}

static void add_nodes(struct view *view, const struct tree *tree,
		      const uint64_t *weights, const uint32_t *indices)
{
	g_autofree struct placement *places =
		g_new0(struct placement, tree->count);

	for (uint32_t node = tree->count - 1; node; node--) {
		struct placement *parent = &places[tree->nodes[node].parent];

		places[node].total += weights[node];
		parent->total += places[node].total;
		parent->descendants += places[node].descendants + 1;
	}
	view->total = places[TREE_ROOT].total;
	place_siblings(places, tree, indices, view->functions->len);

	g_array_set_size(view->nodes, tree->count - 1);
	for (uint32_t node = 1; node < tree->count; node++) {
		uint32_t parent = tree->nodes[node].parent;
		struct placement *place = &places[node];

		if (parent) {
			place->position += places[parent].position + 1;
			place->depth = places[parent].depth + 1;
		}
		view->levels = MAX(view->levels, place->depth + 1);
		g_array_index(view->nodes, struct view_node, place->position) =
			(struct view_node){ indices[tree->nodes[node].label],
					    place->depth, weights[node],
					    place->total };
	}
}

struct view *view_new(const struct run *run, enum event event)
{
	struct view *view = g_new0(struct view, 1);
	struct builder builder = {
		.weights = g_array_new(false, true, sizeof(uint64_t)),
		.headings = g_ptr_array_new_with_free_func(g_free),
		.names = g_string_chunk_new(256),
	};
	g_autofree uint32_t *indices = NULL;

	view->functions = g_array_new(false, false, sizeof(struct function));
	view->nodes = g_array_new(false, false, sizeof(struct view_node));
	projection_init(&builder.merged, run, function_hash, function_equal);
	merge(&builder, run, event);
	indices = add_functions(view, builder.merged.frames);
	add_nodes(view, &builder.merged.tree,
		  (const uint64_t *)builder.weights->data, indices);

	projection_clear(&builder.merged);
	g_array_unref(builder.weights);
	g_ptr_array_unref(builder.headings);
	g_string_chunk_free(builder.names);
	return view;
}

void view_free(struct view *view)
{
	for_each_item(struct function, function, view->functions)
		g_free(function->name);
	g_array_unref(view->functions);
	g_array_unref(view->nodes);
	g_free(view);
}
