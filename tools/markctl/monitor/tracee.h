/* SPDX-License-Identifier: MIT */
/* Reads the registers and the memory of a thread that has stopped for markctl. */
#ifndef MARKCTL_MONITOR_TRACEE_H
#define MARKCTL_MONITOR_TRACEE_H

#include <sys/ptrace.h>
#include <sys/user.h>

#include "monitor/monitor.h"

#define TRACEE_DEPTH 64

/* The system call that a thread last made, for tracee_restart.c. */
struct restart {
	struct __ptrace_syscall_info call; /* as the program made it */
	int64_t began_us;
	bool interrupted; /* it has failed with EINTR */
	bool due; /* the thread is about to make it again */
	int changed; /* the argument that is to be put back, or 0 */
};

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
	uint32_t node; /* where it was counted as a system call, or 0 */
	unsigned int depth;
	__u64 frames[TRACEE_DEPTH];

	struct restart restart;
};

/* Whether it is doing markctl's work. */
bool tracee_bypasses(const struct tracee *tracee);

/* Fills in its frames and their depth. */
void tracee_unwind(struct tracee *tracee);

/* How many times it has given up its CPU. Each stop counts as one. */
uint64_t tracee_sleeps(const struct tracee *tracee);

/* Whether it has ended, or is about to. */
bool tracee_is_dead(const struct tracee *tracee);

/* Whether it has a handler for the signal @number. */
bool tracee_handles(const struct tracee *tracee, int number);

/* Its general registers. */
struct user_regs_struct tracee_registers(const struct tracee *tracee);
void tracee_set_registers(const struct tracee *tracee,
			  struct user_regs_struct regs);

/* Call these at the entry to a system call, and at the exit from one. */
void restart_enter(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info);
void restart_leave(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info);

/* Call this at a stop for the signal @number, or with 0 at one that we caused. */
void restart_signalled(struct tracee *tracee, int number);

#endif /* MARKCTL_MONITOR_TRACEE_H */
