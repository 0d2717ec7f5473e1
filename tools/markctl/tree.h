/* SPDX-License-Identifier: MIT */
/* A tree of labels, which can make equal paths one node. */
#ifndef MARKCTL_TREE_H
#define MARKCTL_TREE_H

#include <stdint.h>

/* Node 0 is the root: the empty path. It has no label. */
#define TREE_ROOT 0

struct tree_node {
	uint32_t parent;
	uint32_t label;
};

/* Parents precede their children in @nodes. */
struct tree {
	struct tree_node *nodes;
	uint32_t count;
	uint32_t capacity;
	/* Most nodes have one child, or none. Only later ones are hashed. */
	uint32_t *first_children;
	struct tree_slot *slots;
	uint32_t slot_count;
	uint32_t slots_used;
};

void tree_init(struct tree *tree);
void tree_clear(struct tree *tree);

/* The child of @parent with @label, which is added if it is new. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label);

/* Adds a child even if there is such a one. Do not mix with tree_child(). */
uint32_t tree_append(struct tree *tree, uint32_t parent, uint32_t label);

#endif /* MARKCTL_TREE_H */
