/* SPDX-License-Identifier: MIT */
/* The parts of mark_seal() from which a supervisor makes its own. */
#ifndef MARK_SEAL_SEAL_H
#define MARK_SEAL_SEAL_H

#include <mark/config.h>
#include <mark/seal.h>

#include "core/lock.h"

/**
 * struct mark_seal_state - The process seal. A fork's child starts afresh.
 * @lock: Guards changes to @held and @faults_before. Take it before a pool's.
 * @held: What the last successful mark_seal_hold() found.
 * @faults_before: The process's faults up to the first.
 * @lifted: Whether the process is exiting, and can be sealed no more.
 */
struct mark_seal_state {
	struct mark_lock lock;
	struct mark_seal_stats held;
	uint64_t faults_before;
	_Atomic bool lifted;
};

extern struct mark_seal_state mark_sealed;

/* Comes before any use of mark_sealed.lock. */
void mark_seal_set_up(void);

/* mark_residency_hold_self() into mark_sealed, whose lock the caller holds. */
int mark_seal_hold(enum mark_late policy);

/* What mark_seal() does, under that lock, where there is no supervisor. */
int mark_seal_alone(enum mark_late policy);

#endif /* MARK_SEAL_SEAL_H */
