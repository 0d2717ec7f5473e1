/* SPDX-License-Identifier: MIT */
/* Which of the machine's processes belong to the run. */
#ifndef MARKCTL_MONITOR_FAMILY_H
#define MARKCTL_MONITOR_FAMILY_H

#include "monitor/monitor.h"

/* Returns proc_children(), but without a markctl that runs beside its command. */
GArray *family_children(uint32_t pid);

/* The processes from which all the others descend, as uint32_t. */
GArray *family_roots(const struct monitor *monitor);

/*
 * Finds the process of the run whose id in its own namespace is @inner, and that
 * has a mapping that starts at @address. Skips the keys of @taken, which may be
 * NULL. Returns our id for that process, or 0.
 */
uint32_t family_find(const struct monitor *monitor, uint32_t inner,
		     uint64_t address, GHashTable *taken);

/*
 * For a markctl that is not the command's parent: adds the run's orphans to
 * monitor.roots. @strangers is a set in which it remembers who else it has met.
 * Returns false if a fork or an exec may have hidden one for the moment.
 */
bool family_add_orphans(struct monitor *monitor, GHashTable **strangers);

#endif /* MARKCTL_MONITOR_FAMILY_H */
