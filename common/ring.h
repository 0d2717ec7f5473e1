/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Writing to a ring of timed entries: one source for the module and the preload.
 *
 * Any number of writers may add at once, from interrupts and signal handlers too.
 * Each takes one atomic step and never waits, for another or for the reader.
 */
#ifndef MARKPOOL_RING_H
#define MARKPOOL_RING_H

#include <linux/markpool_recorder.h>

/* No entry has more frames after it. */
#define MARKPOOL_RING_DEPTH 64

/**
 * struct markpool_stack - A stack that is to follow an entry
 * @frames: Innermost first.
 * @depth: How many there are, perhaps none.
 * @source: Whose objects they name.
 */
struct markpool_stack {
	const __u64 *frames;
	unsigned int depth;
	__u32 source;
};

static inline __u32 markpool_stack_hash(const __u64 *frames, unsigned int depth)
{
	__u64 hash = depth;

	while (depth--)
		hash = ((hash ^ hash >> 32) + frames[depth]) *
		       0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

/* Adds @entry and its @stack to @ring, which holds @mask + 1 entries. */
static inline void markpool_ring_write(struct markpool_ring *ring, __u32 mask,
				       const struct markpool_entry *entry,
				       struct markpool_stack stack)
{
	unsigned int left = stack.depth < MARKPOOL_RING_DEPTH ?
				    stack.depth :
				    MARKPOOL_RING_DEPTH;
	__u32 first = __atomic_fetch_add(
		&ring->head,
		1 + (left + MARKPOOL_ENTRY_FRAMES - 1) / MARKPOOL_ENTRY_FRAMES,
		__ATOMIC_RELAXED);
	struct markpool_entry *place;

	/* A reader that copies any of what follows then sees the new head too. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	for (__u32 at = first + 1; left; at++) {
		struct markpool_frames part = { .source = stack.source };

		for (; left && part.count < MARKPOOL_ENTRY_FRAMES; left--)
			part.frames[part.count++] = *stack.frames++;
		ring->entries[at & mask] = (struct markpool_entry){
			.sequence = at + 1,
			.kind = MARKPOOL_ENTRY_STACK,
			.stack = part,
		};
	}
	place = &ring->entries[first & mask];
	place->kind = entry->kind;
	place->flags = entry->flags;
	place->cpu = entry->cpu;
	place->ns = entry->ns;
	place->stack = entry->stack;
	__atomic_store_n(&place->sequence, first + 1, __ATOMIC_RELEASE);
}

#endif /* MARKPOOL_RING_H */
