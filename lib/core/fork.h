/* SPDX-License-Identifier: MIT */
/* The library's fork handlers, in one table that fixes their order. */
#ifndef MARK_CORE_FORK_H
#define MARK_CORE_FORK_H

#include <mark/base.h>

/**
 * enum mark_fork_slot - A layer's place in the table
 * @MARK_FORK_PINS: Keeps libc's threads still, and pools' unused parts back.
 * @MARK_FORK_REGIONS: Notes that the child's pools are no longer pinned.
 * @MARK_FORK_HEAPS: Gives the child sound heaps. Later slots may allocate.
 * @MARK_FORK_ARENAS: Renews the lock under which arenas grow.
 * @MARK_FORK_STREAMS: Holds glibc's list of streams. A thread can wait for a
 *	pool's lock while it has that list, so the list is taken first.
 * @MARK_FORK_SEAL: Unseals the child.
 * @MARK_FORK_PROFILE: Starts the child's own profile.
 * @MARK_FORK_RUN: For a supervisor, which finds the child unsealed.
 * @MARK_FORK_SLOTS: The number of slots.
 *
 * After a fork the slots run in this order, in the parent and in the child.
 * Before it they run in reverse.
 */
enum mark_fork_slot {
	MARK_FORK_PINS,
	MARK_FORK_REGIONS,
	MARK_FORK_HEAPS,
	MARK_FORK_ARENAS,
	MARK_FORK_STREAMS,
	MARK_FORK_SEAL,
	MARK_FORK_PROFILE,
	MARK_FORK_RUN,
	MARK_FORK_SLOTS,
};

/**
 * struct mark_fork_handlers - As for pthread_atfork(); each may be NULL
 * @prepare: Runs before the fork.
 * @parent: Runs after it, unless the slot was filled too late for @prepare.
 * @child: Runs in the child, even if the slot was filled too late for @prepare.
 */
struct mark_fork_handlers {
	void (*prepare)(void);
	void (*parent)(void);
	void (*child)(void);
};

/* Fills @slot. @handlers must last; to give the same again changes nothing. */
void mark_fork_register(enum mark_fork_slot slot,
			const struct mark_fork_handlers *handlers);

/* What libc calls to run each slot's &mark_fork_handlers.prepare. */
void mark_fork_prepare(void);

/*
 * Whether the caller is in the child of a fork whose slots have yet to finish.
 * Another library's handler can call libmark there before any slot has run.
 */
bool mark_fork_is_in_child(void);

/* Set once the process may have pinned pages, which fork() copies one by one. */
extern _Atomic bool mark_fork_copies_pins;

#endif /* MARK_CORE_FORK_H */
