/* SPDX-License-Identifier: MIT */
/* Allow files: the functions and libraries whose late events are accepted. */
#ifndef MARKCTL_JUDGE_ALLOW_H
#define MARKCTL_JUDGE_ALLOW_H

#include "symbols/object.h"

struct allow_list;

struct allow_list *allow_new(void);
void allow_free(struct allow_list *list);

/* Adds the patterns and the entries for sites in the file at @path. */
bool allow_read(struct allow_list *list, const char *path, GError **error);

bool allow_is_empty(const struct allow_list *list);

/* Whether a pattern for @event names the program or library at @path. */
bool allow_accepts_object(const struct allow_list *list, const char *path,
			  enum event event);

/* Code whose events are accepted. Addresses are as its file counts them. */
struct allow_range {
	uint64_t start, end;
	unsigned int events; /* 1U << enum event, for each */
	bool innermost; /* it counts for a stack's innermost frame alone */
};

/*
 * The ranges of @object, sorted and apart, by which a sensor can tell that
 * allow_apply() will accept a stack. They come from the object's name and its
 * symbols, so they leave out calls that were inlined, and LIBRARY+OFFSET.
 */
GArray *allow_ranges(const struct allow_list *list, struct object *object);

/*
 * Moves what matches from PHASE_CHECKED and PHASE_WARM_UP to PHASE_ALLOWED, and
 * notes the patterns that match nothing there. A pattern of only stars also
 * accepts the events that were dropped.
 */
void allow_apply(const struct allow_list *list, struct run *run);

/*
 * The same for the entries that name a site, as baseline_apply() has it. They are
 * written for findings as reported, so call this after duplicates_merge().
 */
void allow_apply_sites(const struct allow_list *list, struct run *run,
		       bool notes);

#endif /* MARKCTL_JUDGE_ALLOW_H */
