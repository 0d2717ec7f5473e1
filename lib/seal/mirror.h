/* SPDX-License-Identifier: MIT */
/* Locks on the files that other processes have mapped. Any thread may call these. */
#ifndef MARK_SEAL_MIRROR_H
#define MARK_SEAL_MIRROR_H

#include "seal/maps.h"

/**
 * struct mark_mirror_owner - Whom a lock is kept for
 * @pid: The process.
 * @attempt: Which attempt to hold it took the lock. None is numbered 0.
 */
struct mark_mirror_owner {
	pid_t pid;
	uint64_t attempt;
};

/* Locks the part of a file that thread @tid maps at @theirs. Returns whether it could. */
bool mark_mirror_lock(struct mark_mirror_owner owner, pid_t tid,
		      const struct mark_maps *theirs);

/* Drops the locks for the process of @kept, but for those of that attempt. */
void mark_mirror_unlock(struct mark_mirror_owner kept);

#endif /* MARK_SEAL_MIRROR_H */
