// SPDX-License-Identifier: MIT
/*
 * --holders. A shadow of the pool has a word for each place where a block can
 * start, so that a free finds its block's node with no search and no lock.
 */
#include "run/holders.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "run/event.h"
#include "run/threads.h"

/* The pool is contiguous, so up to 64 GiB of it never wraps onto itself. */
#define LEAF_WORDS (1UL << 17)
#define LEAVES (1UL << 15)

/* A word holds the node below, and the block's size above. */
#define NODE_BITS 20

static uint64_t *_Atomic *leaves;

static void *map_zeroes(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void holders_start(void)
{
	leaves = map_zeroes(LEAVES * sizeof(*leaves));
	if (!leaves)
		sensor_tell(RUN_REFUSE, "no memory to track holders");
}

static uint64_t *word_for(const void *block, bool create)
{
	uintptr_t place = (uintptr_t)block / MARK_ALIGN;
	uint64_t *_Atomic *slot = &leaves[place / LEAF_WORDS % LEAVES];
	uint64_t *none = NULL;

	if (!*slot && create) {
		uint64_t *leaf = map_zeroes(LEAF_WORDS * sizeof(*leaf));

		if (leaf && !atomic_compare_exchange_strong(slot, &none, leaf))
			munmap(leaf, LEAF_WORDS * sizeof(*leaf));
	}
	return *slot ? *slot + place % LEAF_WORDS : NULL;
}

/* The counts freeze when they are of most use: at a full pool, or at shutdown. */
static bool tracking(void)
{
	const struct markpool_process_slot *slot =
		&sensor.record->slots.processes[sensor.index];

	return !sensor.process->full_count && !slot->exiting &&
	       (!slot->reprieve_ns || run_now_ns() >= slot->reprieve_ns);
}

void holders_add(const void *block, size_t bytes, const void *from)
{
	uint64_t *word;
	uint32_t node;

	if (!leaves || self.local.bypass || !threads_know_self() || !tracking())
		return;
	BYPASS;
	word = word_for(block, true);
	node = word ? event_note(RUN_HOLDING, self.local.slot, bytes, from) :
		      MARKPOOL_NO_NODE;
	if (node != MARKPOOL_NO_NODE)
		*word = (uint64_t)bytes << NODE_BITS | node;
}

void holders_remove(const void *block)
{
	struct markpool_tree *tree;
	uint32_t node, note;
	uint64_t *word;
	BYPASS;

	word = leaves && tracking() ? word_for(block, false) : NULL;
	if (!word || !*word)
		return;
	tree = run_tree(sensor.record, RUN_TREE_HELD);
	node = *word % (1 << NODE_BITS);
	note = markpool_tree_note(tree, node, MARKPOOL_NOTE_BYTES, 0);
	__atomic_fetch_sub(&tree->nodes[node].count, 1, __ATOMIC_RELAXED);
	if (note != MARKPOOL_NO_NODE)
		__atomic_fetch_sub(&tree->nodes[note].frame, *word >> NODE_BITS,
				   __ATOMIC_RELAXED);
	*word = 0;
}
