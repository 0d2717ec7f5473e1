/* SPDX-License-Identifier: MIT */
/* A real-time policy that markctl inherits is the command's, and not its own. */
#ifndef MARKCTL_LAUNCH_PRIORITY_H
#define MARKCTL_LAUNCH_PRIORITY_H

#include <stdint.h>

/* The kernel's struct sched_attr, as it first was. */
struct priority {
	uint32_t size; /* 0 if a child will inherit all of it */
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t level;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

/*
 * If a fork would lose our policy or be refused under it, this drops the policy and
 * returns it for the child to restore.
 */
struct priority priority_before_fork(void);

/* Gives the calling process the policy that priority_before_fork() returned. */
void priority_restore(const struct priority *priority);

/* Makes the calling thread an ordinary one. */
void priority_drop(void);

#endif /* MARKCTL_LAUNCH_PRIORITY_H */
