/* SPDX-License-Identifier: MIT */
/* One process's record, and how it becomes part of a run. */
#ifndef MARKCTL_SOURCE_MEMBER_H
#define MARKCTL_SOURCE_MEMBER_H

#include "cmd/options.h"
#include "run/record.h"
#include "symbols/symbols.h"

struct member {
	struct record *record;
	size_t size;
	int fd; /* the record's, by which `markctl seal` finds it */
	int pidfd; /* or -1 */
	uint32_t pid;
	bool forked; /* whether it began with a fork, and not an exec */
	bool replaced; /* whether it ended with an exec */
};

/* Takes over @fd. NULL, with errno set, unless that is a record. */
struct member *member_new(int fd);
void member_free(struct member *member);

/* Adds what it did, by its record and by sysfs, to the run of @symbols. */
void member_collect(const struct member *member, struct symbols *symbols,
		    const struct run_options *options);

#endif /* MARKCTL_SOURCE_MEMBER_H */
