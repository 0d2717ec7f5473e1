/* SPDX-License-Identifier: MIT */
/* The processes that the module holds something for, or that a markctl checks. */
#ifndef MARKCTL_LIVE_CENSUS_H
#define MARKCTL_LIVE_CENSUS_H

#include "model.h"

struct census_entry {
	uint32_t pid;
	bool alive;
	const char *unit; /* its systemd service, or NULL */

	/* These come from the module's own counters, and not from a call tree. */
	const struct process *held; /* or NULL, and then the rest is 0 */
	uint64_t id;
	uint64_t late_faults;
	uint64_t hz;
	uint64_t samples;
	uint64_t dropped;

	/* What its markctl has found so far. Both are NULL if it has none. */
	const struct run *run;
	const struct process *checked;
};

struct census {
	GArray *entries; /* of struct census_entry */
	GError *no_module; /* why the module could not be asked, or NULL */
	struct run *store; /* it owns each entry's @held and @unit */
	GPtrArray *runs;
};

/*
 * Takes a census of process @pid, or if that is a markctl, of all that it checks. A
 * @pid of 0 stands for every process that this user may see. Call census_clear()
 * even if this fails.
 */
bool census_take(struct census *census, uint32_t pid, GError **error);
void census_clear(struct census *census);

#endif /* MARKCTL_LIVE_CENSUS_H */
