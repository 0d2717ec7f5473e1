/* SPDX-License-Identifier: MIT */
/* Reads what the module shows of a process under /sys/kernel/markpool. */
#ifndef MARKCTL_SOURCE_SYSFS_H
#define MARKCTL_SOURCE_SYSFS_H

#include "source/calltree.h"

/* The ids, as uint64_t, of the entries that this user may read: oldest first. */
GArray *sysfs_list(GError **error);

/* The newest entry of process @pid. */
bool sysfs_find(uint32_t pid, uint64_t *id, GError **error);

/* Reads the attribute @name, such as "profile/hz", of entry @id. */
bool sysfs_number(uint64_t id, const char *name, uint64_t *value,
		  GError **error);

/* Fills in the name, the seal, the pinned bytes and the pools of entry @id. */
bool sysfs_read_state(struct run *run, struct process *process, uint64_t id,
		      GError **error);

bool sysfs_has_profile(uint64_t id);

/*
 * Adds the entry's samples, faults and blocks, in their phases, with the
 * rate and the drops. An entry that has no profile adds nothing.
 */
bool sysfs_read_profile(struct symbols *symbols, struct process *process,
			uint64_t id, GError **error);

/* The same in two steps: take a copy now, and name its frames when there is time. */
struct sysfs_profile {
	uint64_t hz;
	uint64_t cpu_ns;
	struct bytes parts[MARKPOOL_NR_PARTS];
};

bool sysfs_take_profile(uint64_t id, struct sysfs_profile *profile,
			GError **error);
bool sysfs_add_profile(struct symbols *symbols, struct process *process,
		       const struct sysfs_profile *profile, GError **error);

/* Makes room: the module keeps only so many profiles of ended processes. */
void sysfs_discard_profile(uint64_t id);

#endif /* MARKCTL_SOURCE_SYSFS_H */
