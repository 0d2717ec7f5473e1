/* SPDX-License-Identifier: MIT */
/* A process's profile: from its parts, or from the file that joins them. */
#ifndef MARKCTL_SOURCE_PROFILE_H
#define MARKCTL_SOURCE_PROFILE_H

#include "source/calltree.h"

bool profile_read_parts(struct symbols *symbols, struct process *process,
			const struct bytes parts[MARKPOOL_NR_PARTS],
			GError **error);

/* Whether a file that starts with @head is meant to be a profile. */
bool profile_recognise(const GString *head);

/* Finds the header and the parts of a profile @file. The parts point into it. */
bool profile_split(const GString *file, struct markpool_profile_header *header,
		   struct bytes parts[MARKPOOL_NR_PARTS], GError **error);

/* Adds the process whose profile libmark-profile wrote as @file. */
bool profile_read_file(struct symbols *symbols, const GString *file,
		       GError **error);

#endif /* MARKCTL_SOURCE_PROFILE_H */
