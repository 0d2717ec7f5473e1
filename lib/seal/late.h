/* SPDX-License-Identifier: MIT */
/* Which allocations are late, and what becomes of them. */
#ifndef MARK_SEAL_LATE_H
#define MARK_SEAL_LATE_H

#include <mark/config.h>

#include "pool/default.h"

/**
 * struct mark_supervisor - What `markctl run` puts in the library's place
 * @observer: Judges and records each call on the default pool.
 * @seal: Does the work of mark_seal(), which holds its lock. Where the
 *	process was pinned already, it gives the caller back its phase.
 * @first_scope: Comes before the process's first MARK_NO_ALLOC_SCOPE.
 */
struct mark_supervisor {
	struct mark_observer observer;
	int (*seal)(enum mark_late policy);
	void (*first_scope)(void);
};

/**
 * struct mark_late_state - The process's side of the matter
 * @supervisor: NULL unless the process runs under markctl.
 * @policy: In force for all threads; 0 before the seal, and once it has lifted.
 * @scope_policy: In force inside a scope; 0 until there has been one.
 * @allocations: How many were late.
 */
struct mark_late_state {
	const struct mark_supervisor *supervisor;
	_Atomic enum mark_late policy;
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

/* The policy that mark_seal(@flags) asks for. */
enum mark_late mark_late_policy(unsigned int flags);

/* Puts @policy in force, or with 0 lifts it. Lifting is safe in a handler. */
void mark_late_impose(enum mark_late policy);

/* Counts a late allocation, and applies @policy. Returns whether to serve it. */
bool mark_late_admit(enum mark_late policy, size_t bytes);

#endif /* MARK_SEAL_LATE_H */
