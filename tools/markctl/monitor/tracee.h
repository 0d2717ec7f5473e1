/* SPDX-License-Identifier: MIT */
/* Reads the registers and the memory of a thread that has stopped for markctl. */
#ifndef MARKCTL_MONITOR_TRACEE_H
#define MARKCTL_MONITOR_TRACEE_H

#include "monitor/monitor.h"

#define TRACEE_DEPTH 64

struct tracee {
	struct member *member;
	uint32_t tid;
	uint32_t inner_tid; /* as it knows itself */
	uint32_t index; /* of its slot */
	int memory; /* its /proc/TID/mem */
	int status; /* its /proc/TID/status */
	uint32_t last_wait; /* see markpool_event_call() */

	/* The system call that it is in, if @event has a phase. */
	struct markpool_event event;
	uint64_t call; /* the value of a MARKPOOL_KIND_SYSCALL */
	uint64_t entered_ns;
	uint64_t sleeps; /* before it */
	unsigned int depth;
	__u64 frames[TRACEE_DEPTH];
};

/* Whether it is doing markctl's work. */
bool tracee_bypasses(const struct tracee *tracee);

/* Fills in its frames and their depth. */
void tracee_unwind(struct tracee *tracee);

/* How many times it has given up its CPU. Each stop counts as one. */
uint64_t tracee_sleeps(const struct tracee *tracee);

/* Whether it has ended, or is about to. */
bool tracee_is_dead(const struct tracee *tracee);

/* At a stop for a signal: a wait that it has cut short fails only if it is handled. */
void tracee_restart_wait(const struct tracee *tracee);

#endif /* MARKCTL_MONITOR_TRACEE_H */
