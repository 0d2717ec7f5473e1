/* SPDX-License-Identifier: MIT */
/* Where the stacks of a process's threads lie, read without malloc. */
#ifndef MARK_SEAL_STACKS_H
#define MARK_SEAL_STACKS_H

#include <linux/markpool.h>

#include "seal/maps.h"

/* How deep a thread's stack can go without a fault. */
#define MARK_HELD_THREAD_STACK (256 << 10)

/**
 * struct mark_stacks - The stacks that glibc knows of, but for the main one
 * @ranges: Sorted and apart. Each includes its guard.
 * @count: How many there are.
 * @room: How many were allowed for; unused entries come before @ranges.
 */
struct mark_stacks {
	struct markpool_extent *ranges;
	size_t count;
	size_t room;
};

/*
 * Lists those of the process of thread @pid, or with 0 the caller's. A stack that
 * cannot be found is left off the list, and so is held whole.
 */
void mark_stacks_find(struct mark_stacks *stacks, pid_t pid);
void mark_stacks_release(struct mark_stacks *stacks);

/**
 * struct mark_part - Part of a mapping
 * @start: Its first byte.
 * @end: Its end.
 * @may_have_guard: It starts at the very bottom of a stack.
 */
struct mark_part {
	char *start;
	char *end;
	bool may_have_guard;
};

/*
 * Moves @part, which starts as zeroes, to the next part of the mapping that is not
 * deep in a stack. Returns false after the last.
 */
bool mark_stacks_next_part(const struct mark_stacks *stacks,
			   const struct mark_maps *maps,
			   struct mark_part *part);

#endif /* MARK_SEAL_STACKS_H */
