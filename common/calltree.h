/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Building a call tree: one source for the module and for libmark.
 *
 * Any number of writers may add at once, from interrupts and signal handlers
 * too. None waits for another, and one that is killed leaves at worst a hole.
 * The tree holds no pointer, so it can lie in shared memory.
 */
#ifndef MARKPOOL_CALLTREE_H
#define MARKPOOL_CALLTREE_H

#include <linux/markpool_profile.h>

/* A full tree returns this in place of a node, and each step passes it on. */
#define MARKPOOL_NO_NODE 0xffffffffU

/*
 * A search tries this many slots. The index is at most half full, so that many
 * collisions do not come by chance.
 */
#define MARKPOOL_TREE_PROBES 64

/**
 * struct markpool_tree - A call tree that is being built
 * @capacity: Of @nodes: a power of two.
 * @claimed: The nodes handed out. Racing writers may take it past @capacity.
 * @nodes: The tree. A hash index of 2 * @capacity node numbers follows it.
 */
struct markpool_tree {
	__u32 capacity;
	__u32 claimed;
	struct markpool_node nodes[];
};

#define MARKPOOL_TREE_BYTES(capacity)   \
	(sizeof(struct markpool_tree) + \
	 (capacity) * (sizeof(struct markpool_node) + 2 * sizeof(__u32)))

/* @tree is MARKPOOL_TREE_BYTES(@capacity) bytes of zeroes. */
static inline void markpool_tree_init(struct markpool_tree *tree,
				      __u32 capacity)
{
	tree->capacity = capacity;
	tree->claimed = 1;
	tree->nodes[0].frame =
		MARKPOOL_FRAME(MARKPOOL_KIND_ROOT, MARKPOOL_TREE_VERSION);
}

/* How many of the nodes a reader should take. */
static inline __u32 markpool_tree_size(const struct markpool_tree *tree)
{
	__u32 claimed = __atomic_load_n(&tree->claimed, __ATOMIC_RELAXED);

	return claimed < tree->capacity ? claimed : tree->capacity;
}

static inline __u32 markpool_tree_append(struct markpool_tree *tree,
					 __u32 parent, __u64 frame)
{
	__u32 node;

	if (markpool_tree_size(tree) == tree->capacity)
		return MARKPOOL_NO_NODE;
	node = __atomic_fetch_add(&tree->claimed, 1, __ATOMIC_RELAXED);
	if (node >= tree->capacity)
		return MARKPOOL_NO_NODE;
	tree->nodes[node].parent = parent;
	__atomic_store_n(&tree->nodes[node].frame, frame, __ATOMIC_RELEASE);
	return node;
}

/*
 * A frame's kind is its top byte, which changes only the top byte of a product.
 * The swap moves that to the low bits, from which callers take their slot.
 */
static inline __u32 markpool_tree_hash(__u32 parent, __u64 key)
{
	return __builtin_bswap64((key + parent * 0x4f1bbcddULL) *
				 0x9e3779b97f4a7c15ULL);
}

static __attribute__((__noinline__, __unused__)) __u32
markpool_tree_search(struct markpool_tree *tree, __u32 parent, __u64 frame,
		     __u64 mask)
{
	__u32 *index = (__u32 *)&tree->nodes[tree->capacity];
	__u32 hash = markpool_tree_hash(parent, frame & mask);
	__u32 fresh = 0;

	if (parent == MARKPOOL_NO_NODE)
		return parent;
	for (int probe = 0; probe < MARKPOOL_TREE_PROBES; probe++, hash++) {
		__u32 *slot = &index[hash & (2 * tree->capacity - 1)];
		__u32 node = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		__u64 found;

		if (__builtin_expect(!node, 0)) {
			if (!fresh)
				fresh = markpool_tree_append(tree, parent,
							     frame);
			if (fresh == MARKPOOL_NO_NODE ||
			    __atomic_compare_exchange_n(slot, &node, fresh, 0,
							__ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE))
				return fresh;
		}
		/*
		 * If another writer took the slot first, our node stays unused.
		 */
		found = __atomic_load_n(&tree->nodes[node].frame,
					__ATOMIC_RELAXED);
		if (!((found ^ frame) & mask) &&
		    tree->nodes[node].parent == parent)
			return node;
	}
	return MARKPOOL_NO_NODE;
}

/*
 * The child of @parent that equals @frame under @mask; added if it is new. Nearly
 * every step is to a known node in its first slot, so that is tried in line. An
 * empty slot gives the root, which matches no frame.
 */
static inline __attribute__((__always_inline__)) __u32
markpool_tree_find(struct markpool_tree *tree, __u32 capacity, __u32 parent,
		   __u64 frame, __u64 mask)
{
	const __u32 *index = (const __u32 *)&tree->nodes[capacity];
	__u32 slot = markpool_tree_hash(parent, frame & mask) &
		     (2 * capacity - 1);
	__u32 node = __atomic_load_n(&index[slot], __ATOMIC_ACQUIRE);
	const struct markpool_node *found = &tree->nodes[node];

	if (__builtin_expect(found->parent != parent, 0) ||
	    __builtin_expect(
		    !!((__atomic_load_n(&found->frame, __ATOMIC_RELAXED) ^
			frame) &
		       mask),
		    0))
		return markpool_tree_search(tree, parent, frame, mask);
	return node;
}

/* One step down from @parent. The root is node 0. */
static inline __u32 markpool_tree_child(struct markpool_tree *tree,
					__u32 parent, __u64 frame)
{
	return markpool_tree_find(tree, tree->capacity, parent, frame, ~0ULL);
}

/* Steps down through @text, which ends at a NUL or after @size bytes. */
static inline __u32 markpool_tree_text(struct markpool_tree *tree, __u32 node,
				       const char *text, unsigned int size)
{
	const char *end = text + size;

	while (text < end && *text) {
		__u64 frame = MARKPOOL_FRAME(MARKPOOL_KIND_TEXT, 0);

		for (int i = 0; i < MARKPOOL_TEXT_BYTES && text < end && *text;
		     i++)
			frame |= (__u64)(__u8)*text++ << 8 * i;
		node = markpool_tree_child(tree, node, frame);
	}
	return node;
}

/* As markpool_tree_text(), but faster: all of a thread's @name can be read. */
static inline __u32 markpool_tree_name(struct markpool_tree *tree, __u32 node,
				       const char name[16])
{
	const __u64 ones = 0x0001010101010101ULL;
	__u64 rest[2];

	__builtin_memcpy(rest, name, sizeof(rest));
	while ((__u8)rest[0]) {
		/* The lowest bit of this is the top bit of the first NUL, if any. */
		__u64 nul = (rest[0] - ones) & ~rest[0] & ones << 7;

		node = markpool_tree_child(
			tree, node,
			MARKPOOL_FRAME(MARKPOOL_KIND_TEXT,
				       rest[0] & (nul ^ (nul - 1))));
		if (nul)
			break;
		rest[0] = rest[0] >> 56 | rest[1] << 8;
		rest[1] >>= 56;
	}
	return node;
}

/* Steps down through a stack as the unwinder gives it: innermost first. */
static inline __u32 markpool_tree_stack(struct markpool_tree *tree, __u32 node,
					const __u64 *frames, unsigned int depth)
{
	const __u32 capacity = tree->capacity;

	for (unsigned long i = depth; i--;)
		node = markpool_tree_find(tree, capacity, node, frames[i],
					  ~0ULL);
	return node;
}

/* Gives @node a note of @kind, unless it has one. Returns the note. */
static inline __u32 markpool_tree_note(struct markpool_tree *tree, __u32 node,
				       enum markpool_kind kind, __u64 value)
{
	return markpool_tree_find(tree, tree->capacity, node,
				  MARKPOOL_FRAME(kind, value),
				  MARKPOOL_FRAME(0xff, 0));
}

/* Adds @value to @node's note of @kind. */
static inline void markpool_tree_sum(struct markpool_tree *tree, __u32 node,
				     enum markpool_kind kind, __u64 value)
{
	__u32 note = markpool_tree_note(tree, node, kind, 0);
	const __u64 most = MARKPOOL_FRAME(kind, ~0ULL);
	__u64 *frame;
	__u64 old;

	if (note == MARKPOOL_NO_NODE)
		return;
	frame = &tree->nodes[note].frame;
	old = __atomic_load_n(frame, __ATOMIC_RELAXED);
	/* The sum saturates, so that it cannot carry into the kind. */
	while (!__atomic_compare_exchange_n(
		frame, &old, value < most - old ? old + value : most, 0,
		__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

/* Raises @node's note of @kind to @value, if that is more. */
static inline void markpool_tree_max(struct markpool_tree *tree, __u32 node,
				     enum markpool_kind kind, __u64 value)
{
	__u32 note = markpool_tree_note(tree, node, kind, 0);
	const __u64 wanted = MARKPOOL_FRAME(kind, value);
	__u64 *frame;
	__u64 old;

	if (note == MARKPOOL_NO_NODE)
		return;
	frame = &tree->nodes[note].frame;
	old = __atomic_load_n(frame, __ATOMIC_RELAXED);
	while (old < wanted &&
	       !__atomic_compare_exchange_n(frame, &old, wanted, 0,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

/*
 * Counts @events at @node, or as dropped if that is MARKPOOL_NO_NODE. Returns
 * nonzero if they are the node's first, which is the time to add its notes.
 */
static inline int markpool_tree_count(struct markpool_tree *tree, __u32 node,
				      __u32 events)
{
	__u32 *count = &tree->nodes[node == MARKPOOL_NO_NODE ? 0 : node].count;
	__u32 old = __atomic_fetch_add(count, events, __ATOMIC_RELAXED);

	if (old + events < old) {
		if (markpool_tree_note(tree, node, MARKPOOL_NOTE_CARRY, 0) ==
		    MARKPOOL_NO_NODE)
			__atomic_store_n(count, ~0U, __ATOMIC_RELAXED);
		markpool_tree_sum(tree, node, MARKPOOL_NOTE_CARRY, 1);
	}
	return !old && node != MARKPOOL_NO_NODE;
}

#endif /* MARKPOOL_CALLTREE_H */
