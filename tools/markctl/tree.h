/* SPDX-License-Identifier: MIT */
/* A tree of labels in which equal paths are one node. */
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
	/* Open addressing over 2 * @capacity slots, each a node or 0. */
	uint32_t *slots;
};

void tree_init(struct tree *tree);
void tree_clear(struct tree *tree);

/* Makes room for @more nodes at once, which is faster than growing to it. */
void tree_reserve(struct tree *tree, uint32_t more);

/* The child of @parent with @label, which is added if it is new. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label);

#endif /* MARKCTL_TREE_H */
