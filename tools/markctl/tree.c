// SPDX-License-Identifier: MIT
/* A tree of labels, which can make equal paths one node. */
#include "tree.h"

#include <glib.h>

#define FIRST_CAPACITY 256

/* Open addressing. With the key here, a probe touches no other memory. */
struct tree_slot {
	struct tree_node key;
	uint32_t node; /* 0 if the slot is empty */
};

void tree_init(struct tree *tree)
{
	*tree = (struct tree){
		.nodes = g_new0(struct tree_node, FIRST_CAPACITY),
		.count = 1,
		.capacity = FIRST_CAPACITY,
		.first_children = g_new0(uint32_t, FIRST_CAPACITY),
		.slots = g_new0(struct tree_slot, FIRST_CAPACITY),
		.slot_count = FIRST_CAPACITY,
	};
}

void tree_clear(struct tree *tree)
{
	g_free(tree->nodes);
	g_free(tree->first_children);
	g_free(tree->slots);
}

/* The slot that holds @key, or the empty one where it belongs. */
static struct tree_slot *find_slot(const struct tree *tree,
				   struct tree_node key)
{
	uint64_t both = (uint64_t)key.parent << 32 | key.label;
	uint64_t hash = (both ^ both >> 29) * 0x9e3779b97f4a7c15 >> 32;

	/* By the top bits, so that growing goes through both tables in order. */
	for (size_t at = hash * tree->slot_count >> 32;; at++) {
		struct tree_slot *slot =
			&tree->slots[at & (tree->slot_count - 1)];

		if (!slot->node || (slot->key.parent == key.parent &&
				    slot->key.label == key.label))
			return slot;
	}
}

static void grow_slots(struct tree *tree)
{
	g_autofree struct tree_slot *old = tree->slots;
	uint32_t old_count = tree->slot_count;

	tree->slot_count *= 2;
	tree->slots = g_new0(struct tree_slot, tree->slot_count);
	for (uint32_t i = 0; i < old_count; i++)
		if (old[i].node)
			*find_slot(tree, old[i].key) = old[i];
}

uint32_t tree_append(struct tree *tree, uint32_t parent, uint32_t label)
{
	if (tree->count == tree->capacity) {
		tree->capacity *= 2;
		tree->nodes =
			g_renew(struct tree_node, tree->nodes, tree->capacity);
		tree->first_children =
			g_renew(uint32_t, tree->first_children, tree->capacity);
	}
	tree->nodes[tree->count] = (struct tree_node){ parent, label };
	tree->first_children[tree->count] = 0;
	if (!tree->first_children[parent])
		tree->first_children[parent] = tree->count;
	return tree->count++;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
	uint32_t first = tree->first_children[parent];
	struct tree_node key = { parent, label };
	struct tree_slot *slot;

	if (!first)
		return tree_append(tree, parent, label);
	if (tree->nodes[first].label == label)
		return first;
	if (tree->slots_used > tree->slot_count / 2)
		grow_slots(tree);
	slot = find_slot(tree, key);
	if (!slot->node) {
		*slot = (struct tree_slot){ key,
					    tree_append(tree, parent, label) };
		tree->slots_used++;
	}
	return slot->node;
}
