/* SPDX-License-Identifier: MIT */
/* A kept cycle as tracks, one for each thread and CPU, for whatever draws it. */
#ifndef MARKCTL_REPORT_TRACKS_H
#define MARKCTL_REPORT_TRACKS_H

#include "model.h"

enum track_kind {
	TRACK_INVOLVED, /* the loop's thread, or one that it waited for */
	TRACK_BYSTANDER, /* a thread of which only its time on a CPU is known */
	TRACK_CPU,
	NR_TRACK_KINDS
};

struct track {
	enum track_kind kind;
	struct task task;
	uint32_t cpu;
	/* Orders the tracks of a kind. For a bystander: how long it ran in the cycle. */
	uint64_t weight;
	/* In order of time. Two overlap only if the second lies within the first. */
	GArray *spans;
	guint told; /* how many of those are from the cycle's timeline */
};

/* Of struct track, in the order of their kinds. */
GArray *tracks_new(const struct cycle *cycle);

/* When @cycle began, as its spans count. */
static inline uint64_t cycle_offset(const struct cycle *cycle)
{
	return cycle->start_ns - MIN(cycle->view_start_ns, cycle->start_ns);
}

static inline uint64_t span_end(const struct span *span)
{
	return span->start_ns + span->ns;
}

/* A few words for @span, and all that is known of it. Both are to be freed. */
char *track_label(const struct track *track, const struct span *span);
char *track_detail(const struct run *run, const struct track *track,
		   const struct span *span);

#endif /* MARKCTL_REPORT_TRACKS_H */
