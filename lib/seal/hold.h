/* SPDX-License-Identifier: MIT */
/* Keeping the whole process in memory: pinned by the module, or else locked. */
#ifndef MARK_SEAL_HOLD_H
#define MARK_SEAL_HOLD_H

#include <mark/config.h>
#include <mark/seal.h>

#include "core/stack.h"

/* How deep a stack can go without a fault. */
#define MARK_HELD_MAIN_STACK (1 << 20)
#define MARK_HELD_THREAD_STACK (256 << 10)

/* A main stack that was given a size ends at a guard: hold just that much. */
static inline size_t mark_held_main_stack(void)
{
	return mark_main_stack_setting() ?: MARK_HELD_MAIN_STACK;
}

/* The name of the record that markctl shares, which is not the program's. */
#define MARK_RECORD_NAME "markctl-record"

/*
 * Readies the default pool for @policy, then holds all that is mapped. Returns
 * 0, or a negative errno with mark_last_error() set and @held as it was.
 */
int mark_hold_process(struct mark_seal_stats *held, enum mark_late policy);

/* The two ways. Without the module, the first fails with -ENODEV. */
int mark_hold_pinned(struct mark_seal_stats *held);
int mark_hold_resident(struct mark_seal_stats *held);

/* Fails unless the process may have @bytes of private memory in all. */
int mark_hold_check_room(uint64_t bytes);

/* Lists @bytes of the mapping called @name as not held. */
void mark_hold_missed(struct mark_seal_stats *held, const char *name,
		      size_t bytes);

#endif /* MARK_SEAL_HOLD_H */
