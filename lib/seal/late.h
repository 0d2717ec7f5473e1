/* SPDX-License-Identifier: MIT */
/* Which allocations are late, and what becomes of them. */
#ifndef MARK_SEAL_LATE_H
#define MARK_SEAL_LATE_H

#include <mark/config.h>

#include "pool/default.h"

/**
 * struct mark_supervisor - A checker that follows the process's seal
 * @observer: Takes the place of the seal's own, on the default pool.
 * @sealing: Comes before the work of mark_seal(). Returns the policy to impose.
 * @sealed: Comes after that work, with its result.
 * @exiting: Comes when the main thread's destructors lift the seal.
 * @shutting_down: Comes before mark_shutdown_begin() does.
 * @entering_scope: Comes before each MARK_NO_ALLOC_SCOPE.
 * @allowing: The caller at @from enters a MARK_ALLOW_SCOPE, or with -1 leaves it.
 */
struct mark_supervisor {
	struct mark_observer observer;
	enum mark_late (*sealing)(enum mark_late policy);
	void (*sealed)(int error);
	void (*exiting)(void);
	void (*shutting_down)(void);
	void (*entering_scope)(void);
	void (*allowing)(int step, const void *from);
};

/**
 * struct mark_late_state - The late policy of the process
 * @supervisor: NULL unless a checker is in the process.
 * @policy: That of the seal; 0 before the seal, and once it has lifted.
 * @realtime_only: Whether @policy spares ordinary threads outside scopes. Lifting
 *	the seal leaves it as it was.
 * @scope_policy: In force inside a scope; 0 until there has been one.
 * @allocations: How many were late.
 */
struct mark_late_state {
	const struct mark_supervisor *supervisor;
	_Atomic enum mark_late policy;
	_Atomic bool realtime_only;
	_Atomic enum mark_late scope_policy;
	_Atomic uint64_t allocations;
};

extern struct mark_late_state mark_late;

/* How many MARK_NO_ALLOC_SCOPE blocks this thread is in. */
extern MARK_TLS unsigned int mark_no_alloc_depth;

/* For a message: why this thread may not allocate. */
static inline const char *mark_late_where(void)
{
	return mark_no_alloc_depth ? "in a MARK_NO_ALLOC_SCOPE" :
				     "after the seal";
}

/* <mark/rt.h> calls this, and declares it as weak. */
void mark_rt_allow(int step);

/* The policy that mark_seal(@flags) asks for. */
enum mark_late mark_late_policy(unsigned int flags);

/* Puts @policy in force, or with 0 lifts it. Lifting is safe in a handler. */
void mark_late_impose(enum mark_late policy, bool realtime_only);

/* Whether MARK_SEAL_REALTIME leaves this thread free. It may make a system call. */
bool mark_late_spares(void);

/* Counts a late allocation, and applies @policy. Returns whether to serve it. */
bool mark_late_admit(enum mark_late policy, size_t bytes);

/* The same with the policy in force, as the seal's own observer applies it. */
bool mark_late_admit_alone(size_t bytes);

/*
 * Has the module record as late the faults of all threads, or of those that are
 * real-time; under abort, the first ends the program. Fails as mark_watch() does.
 */
int mark_faults_forbid(enum mark_late policy, bool realtime_only);

#endif /* MARK_SEAL_LATE_H */
