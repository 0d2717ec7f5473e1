/* SPDX-License-Identifier: MIT */
/*
 * Resumes a wait that only the tracing has cut short.
 *
 * Signals that a program ignores reach a traced thread, and so does our attaching.
 * Either would make epoll_wait() and a few others fail where they never did. So
 * the call is made again, with what is left of its timeout.
 */
#ifndef MARKCTL_MONITOR_TRACEE_RESTART_H
#define MARKCTL_MONITOR_TRACEE_RESTART_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>

struct tracee;

struct restart {
	struct __ptrace_syscall_info
		call; /* the last, as the program made it */
	int64_t began_us;
	bool interrupted; /* it has failed with EINTR */
	bool due; /* the thread is about to make it again */
	int changed; /* the argument that is to be put back, or 0 */
};

/* At the entry to a system call, and at the exit from one. */
void restart_enter(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info);
void restart_leave(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info);

/* At a stop for the signal @number, or with 0 at one for markctl. */
void restart_signalled(struct tracee *tracee, int number);

#endif /* MARKCTL_MONITOR_TRACEE_RESTART_H */
