// SPDX-License-Identifier: MIT
/*
 * --holders. A shadow of the pool has a word for each place where a block can
 * start, so that a free finds its block's node with no search and no lock.
 */
#include "run/holders.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "kernel/device.h"
#include "run/channel.h"
#include "run/events.h"

/* The pool is contiguous, so up to 64 GiB of it never wraps onto itself. */
#define LEAF_WORDS (1UL << 17)
#define LEAVES (1UL << 15)

/* A word holds the node below, and the block's size above. */
#define NODE_BITS 20

static uint64_t *_Atomic *leaves;

int holders_start(void)
{
	leaves = channel_map_scratch(LEAVES * sizeof(*leaves));
	return leaves ? 0 : mark_fail_errno(-errno, "track holders");
}

static uint64_t *word_for(const void *block, bool create)
{
	uintptr_t place = (uintptr_t)block / MARK_ALIGN;
	uint64_t *_Atomic *slot = &leaves[place / LEAF_WORDS % LEAVES];
	uint64_t *none = NULL;

	if (!*slot && create) {
		uint64_t *leaf =
			channel_map_scratch(LEAF_WORDS * sizeof(*leaf));

		if (leaf && !atomic_compare_exchange_strong(slot, &none, leaf))
			munmap(leaf, LEAF_WORDS * sizeof(*leaf));
	}
	return *slot ? *slot + place % LEAF_WORDS : NULL;
}

/* The counts stop where they say most: at a full pool, or else at shutdown. */
static bool tracking(void)
{
	return leaves && !record->full_count && !record->shutdown_ns;
}

void holders_add(const void *block, size_t bytes, const void *from)
{
	const struct event event = { RECORD_HELD, MARKPOOL_PHASE_LATE,
				     RECORD_HOLDING, bytes, from };
	uint64_t *word = tracking() ? word_for(block, true) : NULL;
	uint32_t node = word ? events_add(&event) : MARKPOOL_NO_NODE;

	if (node != MARKPOOL_NO_NODE)
		*word = (uint64_t)bytes << NODE_BITS | node;
}

void holders_remove(const void *block)
{
	uint64_t *word = tracking() ? word_for(block, false) : NULL;
	struct markpool_tree *tree;
	uint32_t node, note;

	if (!word || !*word)
		return;
	tree = record_tree(record, RECORD_HELD);
	node = *word % (1 << NODE_BITS);
	note = markpool_tree_note(tree, node, MARKPOOL_NOTE_BYTES, 0);
	__atomic_fetch_sub(&tree->nodes[node].count, 1, __ATOMIC_RELAXED);
	if (note != MARKPOOL_NO_NODE)
		__atomic_fetch_sub(&tree->nodes[note].frame, *word >> NODE_BITS,
				   __ATOMIC_RELAXED);
	*word = 0;
}
