/* SPDX-License-Identifier: MIT */
/* Reads what the module shows of a process under /sys/kernel/markpool. */
#ifndef MARKCTL_SYSFS_H
#define MARKCTL_SYSFS_H

#include "symbols.h"

/* Fills in the name, the seal, the pinned bytes and the pools of entry @id. */
bool sysfs_read_state(struct run *run, struct process *process, uint64_t id,
		      GError **error);

/*
 * Adds the entry's samples, faults and blocks, all as PHASE_CHECKED, with the
 * rate and the drops. An entry that has no profile adds nothing.
 */
bool sysfs_read_profile(struct symbols *symbols, struct process *process,
			uint64_t id, GError **error);

#endif /* MARKCTL_SYSFS_H */
