/* SPDX-License-Identifier: MIT */
/* What can be learnt of a process's threads only from outside. */
#ifndef MARKCTL_MONITOR_THREADS_H
#define MARKCTL_MONITOR_THREADS_H

#include "monitor/monitor.h"

enum threads_task {
	/* Notice a policy that another process has given, as rtkit does. */
	THREADS_POLICIES = 1 << 0,
	/* The same for names, and notice the end of threads that libc made. */
	THREADS_NAMES = 1 << 1,
	/* Count the faults that have raised no event since the last count. */
	THREADS_FAULTS = 1 << 2,
};

/* The name and the scheduling of a new program's thread. */
struct run_heritage threads_describe(uint32_t pid);

/*
 * Returns when the latest check of its threads began, or 0 if none has. Also brings
 * monitor.due_ns forward to the start of the next.
 */
uint64_t threads_last_start(const struct member *member, uint64_t now);

/* Does the enum threads_task bits in @tasks, and starts counts that are due. */
void threads_poll(struct member *member, unsigned int tasks);

/* Starts to trace those of its threads that need it. */
void threads_trace(struct member *member);

/* Forgets its unchecked threads' heap calls so far, which preceded the seal. */
void threads_forget_calls(struct member *member);

/* @member has ended: closes its threads' checks, and frees their slots. */
void threads_finish(struct member *member, uint64_t now);

#endif /* MARKCTL_MONITOR_THREADS_H */
