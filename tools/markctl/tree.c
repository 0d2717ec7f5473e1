// SPDX-License-Identifier: MIT
/* A tree of labels in which equal paths are one node. */
#include "tree.h"

#include <glib.h>

#define FIRST_CAPACITY 256

/* The slot that holds @node, or the empty one where it belongs. */
static uint32_t *find_slot(const struct tree *tree, struct tree_node node)
{
	uint64_t key = (uint64_t)node.parent << 32 | node.label;
	size_t mask = 2 * (size_t)tree->capacity - 1;
	size_t at = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32;

	for (;; at++) {
		uint32_t *slot = &tree->slots[at & mask];
		const struct tree_node *other = &tree->nodes[*slot];

		if (!*slot || (other->parent == node.parent &&
			       other->label == node.label))
			return slot;
	}
}

static void resize(struct tree *tree, uint32_t capacity)
{
	tree->capacity = capacity;
	tree->nodes = g_renew(struct tree_node, tree->nodes, capacity);
	g_free(tree->slots);
	tree->slots = g_new0(uint32_t, 2 * (size_t)capacity);
	for (uint32_t i = 1; i < tree->count; i++)
		*find_slot(tree, tree->nodes[i]) = i;
}

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ .count = 1 };
	resize(tree, FIRST_CAPACITY);
	tree->nodes[TREE_ROOT] = (struct tree_node){};
}

void tree_clear(struct tree *tree)
{
	g_free(tree->nodes);
	g_free(tree->slots);
}

void tree_reserve(struct tree *tree, uint32_t more)
{
	if (tree->count + more > tree->capacity)
		resize(tree, 1U << g_bit_storage(tree->count + more - 1));
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
	struct tree_node node = { parent, label };
	uint32_t *slot;

	tree_reserve(tree, 1);
	slot = find_slot(tree, node);
	if (!*slot) {
		*slot = tree->count++;
		tree->nodes[*slot] = node;
	}
	return *slot;
}
