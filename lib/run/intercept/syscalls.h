/* SPDX-License-Identifier: MIT */
/* What the wrapper of syscall() shares with those of libc's own functions. */
#ifndef MARK_RUN_INTERCEPT_SYSCALLS_H
#define MARK_RUN_INTERCEPT_SYSCALLS_H

#include "run/sensor.h"

/* Tells markctl that this process is about to run @path, from directory @fd. */
void exec_announce(int fd, const char *path, char *const envp[]);

/* Takes that back, and returns the @result of the exec that failed. */
int exec_retract(int result);

/* Records an anonymous mapping. Returns false if the policy refuses it. */
bool memory_admit(size_t bytes, const void *from);

/* Thread @tid has asked for a policy, and the call has returned @result. */
void scheduling_note(pid_t tid, int policy, int priority, long result);

#endif /* MARK_RUN_INTERCEPT_SYSCALLS_H */
