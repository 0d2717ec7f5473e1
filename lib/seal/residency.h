/* SPDX-License-Identifier: MIT */
/* Keeping a whole process in memory: pinned by the module, or else resident. */
#ifndef MARK_SEAL_RESIDENCY_H
#define MARK_SEAL_RESIDENCY_H

#include <mark/config.h>
#include <mark/seal.h>

#include "core/stack.h"
#include "seal/stacks.h"

/* How deep the main stack can go without a fault. */
#define MARK_HELD_MAIN_STACK (1 << 20)

/* A main stack that was given a size ends at a guard: hold just that much. */
static inline size_t mark_held_main_stack(void)
{
	return mark_main_stack_setting() ?: MARK_HELD_MAIN_STACK;
}

/*
 * Holds all that the caller has mapped, with the default pool ready for @policy.
 * Returns 0, or a negative errno with mark_last_error() set and @held as it was.
 */
int mark_residency_hold_self(struct mark_seal_stats *held,
			     enum mark_late policy);

/*
 * The steps that mark_remote_pin() cannot take from outside: grows the main stack,
 * readies the default pool for @policy and fork() for pins, maps the clock's page,
 * and keeps NUMA balancing from the calling thread and those that it starts.
 */
void mark_residency_prepare(enum mark_late policy);

/*
 * From now on, the caller's own seal neither lists nor counts a shared mapping
 * with @part in its name. @part must last.
 */
void mark_residency_overlook(const char *part);

/**
 * struct mark_residency - One attempt to hold a process
 * @pid: A live thread of the process, or 0 for the caller.
 * @target: For another process, its descriptor; or -1 to do without the module.
 * @no_pin: Globs for the mappings to leave out, or NULL.
 * @separators: The characters that end each of those.
 * @overlooks: Whether a shared mapping is a supervisor's, and not the process's own.
 * @lock_file: For another process, locks a mapping's file. Returns whether it could.
 * @stacks: Its threads' stacks.
 * @held: The result so far.
 * @memlock_needed: The limit that admits the pins, once it is known.
 */
struct mark_residency {
	pid_t pid;
	int target;
	const char *no_pin;
	const char *separators;
	bool (*overlooks)(const struct mark_residency *residency,
			  const struct mark_maps *maps);
	bool (*lock_file)(const struct mark_residency *residency,
			  const struct mark_maps *maps);
	struct mark_stacks stacks;
	struct mark_seal_stats held;
	uint64_t memlock_needed;
};

/* Makes the attempt. Returns 0, or a negative errno with mark_last_error() set. */
int mark_residency_hold(struct mark_residency *residency);

/* The two ways. Without the module, the first fails with -ENODEV. */
int mark_residency_pin(struct mark_residency *residency);
int mark_residency_populate(struct mark_residency *residency);

/* What those two share. Each int is 0 or a negative errno. */

/* Brings in a range, for writing if @write. */
int mark_residency_fault_in(const struct mark_residency *residency, char *start,
			    size_t bytes, bool write);

/* Whether the mapping that @maps is at matches a glob, or is overlooked. */
bool mark_residency_leaves(const struct mark_residency *residency,
			   const struct mark_maps *maps);

/* Fails unless the process may have its shared memory, and @bytes of its own. */
int mark_residency_check_limit(const struct mark_residency *residency,
			       uint64_t bytes);

/* Adds the largest mappings to mark_last_error(), and returns @error. */
int mark_residency_blame(const struct mark_residency *residency, int error);

/* Lists @bytes of the mapping called @name as not held, with @remark after it. */
void mark_residency_missed(struct mark_residency *residency, const char *name,
			   const char *remark, size_t bytes);

/*
 * forking.c. Call this before the process is pinned, by itself or by another. It warns
 * if it cannot protect a fork.
 */
void mark_forking_expect_pins(void);

#endif /* MARK_SEAL_RESIDENCY_H */
