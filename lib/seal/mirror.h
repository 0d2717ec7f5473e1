/* SPDX-License-Identifier: MIT */
/* The caller's own mappings of the files that another process has mapped. */
#ifndef MARK_SEAL_MIRROR_H
#define MARK_SEAL_MIRROR_H

#include "seal/maps.h"

/**
 * struct mark_mirrors - The caller's mappings of files, at one moment
 * @list: Each of them. Release it with free().
 * @count: How many there are.
 */
struct mark_mirrors {
	struct mark_mirror *list;
	size_t count;
};

/* Fills the empty @mirrors. Returns 0, or a negative errno with the cause set. */
int mark_mirrors_list(struct mark_mirrors *mirrors);

/* Whether the caller has a shared mapping of the file of @theirs. */
bool mark_mirrors_share(const struct mark_mirrors *mirrors,
			const struct mark_maps *theirs);

/*
 * Locks the pages of the file that process @pid maps at @theirs, until the caller
 * ends. Returns whether it could.
 */
bool mark_mirrors_lock(const struct mark_mirrors *mirrors, pid_t pid,
		       const struct mark_maps *theirs);

#endif /* MARK_SEAL_MIRROR_H */
