/* SPDX-License-Identifier: MIT */
/* The end of start-up: from here on, nothing allocates and nothing faults. */
#ifndef MARK_SEAL_H
#define MARK_SEAL_H

#include <mark/defer.h>
#include <mark/pool.h>

MARK_BEGIN_DECLS

/**
 * mark_seal() - Declare that the process has finished allocating
 * @flags: 0, or any of these. %MARK_SEAL_REUSE allows allocation within the
 *	default pool as large as it is now. %MARK_SEAL_REALTIME allows it to each
 *	thread that has no real-time policy and is in no scope.
 *
 * Makes code, data, stacks and shared memory resident. With the module it pins
 * them, or locks what is shared, and starts to record page faults. Each later
 * allocation from the default pool then meets the late policy: see &enum mark_late.
 *
 * The seal lifts at mark_shutdown_begin() or when the process begins to exit, and
 * a child of fork() starts unsealed. A further call takes in what was mapped since
 * the last, and never loosens the seal.
 *
 * Context: Any thread. Takes milliseconds, and stalls the others meanwhile.
 *
 * Return: 0, or a negative errno with the cause and the cure in
 * mark_last_error(); allocation is then as free as it was. ``-EINVAL``: an
 * unknown flag. ``-EDQUOT``: RLIMIT_MEMLOCK is too low. ``-ENOMEM``: the
 * mappings exceed the memory to be had. ``-EACCES``: the device is there, but
 * this user may not open it.
 */
int mark_seal(unsigned int flags);

/**
 * mark_shutdown_begin() - Declare that the real-time work is over, for good
 *
 * Lifts the process seal, so that any thread may allocate while the program tidies
 * up. markctl blames nothing that follows. Tasks that still wait for the seal never
 * run, and a later mark_seal() does nothing. Pinned memory stays pinned.
 *
 * Context: Any thread, any number of times.
 */
void mark_shutdown_begin(void);

/**
 * struct mark_seal_stats - What the process seal holds, and what came after it
 * @sealed: Whether mark_seal() has succeeded in this process.
 * @guarantees: The &enum mark_guarantee bits that hold for the whole process.
 *	Without %MARK_GUARANTEE_MALLOC, malloc() is not checked.
 * @pinned_bytes: What the seal pinned, not counting pools that were before.
 * @stack_bytes: The size of all threads' stacks at the seal.
 * @stack_pinned_bytes: How much of that is pinned.
 * @unheld_bytes: Accessible mappings that may still fault: shared ones, a
 *	device's, those that ``MARK_NO_PIN`` names, and pages past the end of a file.
 * @unheld: Their names, with commas between; ends in "..." if more did not fit.
 * @late_allocations: Those after the seal or in a MARK_NO_ALLOC_SCOPE(),
 *	whether served or refused.
 * @late_faults: Page faults since the seal, on all threads.
 */
struct mark_seal_stats {
	bool sealed;
	unsigned int guarantees;
	size_t pinned_bytes;
	size_t stack_bytes;
	size_t stack_pinned_bytes;
	size_t unheld_bytes;
	char unheld[256];
	uint64_t late_allocations;
	uint64_t late_faults;
};

/**
 * mark_seal_stats() - Read the state of the process seal
 * @stats: Where to put it.
 *
 * Context: Any thread. Makes one system call.
 */
void mark_seal_stats(struct mark_seal_stats *stats);

void mark_no_alloc_enter(void);
void mark_no_alloc_leave(void *unused);

/**
 * define MARK_NO_ALLOC_SCOPE - Forbid this thread to allocate in this block
 *
 * Until the enclosing block ends, by any route including a raise, this
 * thread's allocations from the default pool meet the late policy, whether or
 * not the process is sealed. Where that is reuse, they fail. Scopes nest.
 *
 * Other threads' malloc() keeps its speed, and so does this one's afterwards.
 */
#define MARK_NO_ALLOC_SCOPE    \
	mark_no_alloc_enter(); \
	MARK_DEFER(mark_no_alloc_leave, NULL)

MARK_END_DECLS

#endif /* MARK_SEAL_H */
