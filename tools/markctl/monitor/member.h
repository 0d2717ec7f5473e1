/* SPDX-License-Identifier: MIT */
/* One process of a run: its start, its seal and its end. */
#ifndef MARKCTL_MONITOR_MEMBER_H
#define MARKCTL_MONITOR_MEMBER_H

#include "monitor/monitor.h"

/*
 * Takes in the process that has slot @index of @image, and that we know as @pid.
 * That is 0 if it could not be found.
 */
struct member *member_new(struct image *image, uint32_t index, uint32_t pid);

/* Pins it if that is due, and does the enum threads_task bits in @tasks. */
void member_poll(struct member *member, unsigned int tasks);

/*
 * Begins its check now, unless it has begun. Returns 0, or a negative errno with
 * the cause in mark_last_error().
 */
int member_seal(struct member *member);

/* Begins the check of a process that has called mark_seal(), and so pinned itself. */
void member_sealed_itself(struct member *member,
			  const struct run_message *message);

bool member_has_ended(const struct member *member);

/* Copies what its slots say, and frees them. */
void member_finish(struct member *member);

/* Adds a refusal that names a memlock limit for the whole run, if that was short. */
void member_suggest_memlock(struct monitor *monitor);

#endif /* MARKCTL_MONITOR_MEMBER_H */
