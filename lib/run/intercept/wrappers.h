/* SPDX-License-Identifier: MIT */
/* What the wrappers in this directory need of each other. */
#ifndef MARK_RUN_INTERCEPT_WRAPPERS_H
#define MARK_RUN_INTERCEPT_WRAPPERS_H

#include <linux/filter.h>
#include <setjmp.h>

#include "run/intercept/calls.h"

typedef void *routine_function(void *argument);

/* Tells markctl that this process is about to run @path, from directory @fd. */
void exec_announce(int fd, const char *path, char *const envp[]);

/* Withdraws that announcement, and returns the @result of the exec that failed. */
int exec_retract(int result);

/* Records an anonymous mapping. Returns false if the policy refuses it. */
bool memory_admit(size_t bytes, const void *from);

/* Thread @tid has asked for a policy, and the call has returned @result. */
void scheduling_note(pid_t tid, int policy, int priority, long result);

/* Notes that the kernel has accepted @filter, or with NULL strict mode. */
void seccomp_installed(const struct sock_fprog *filter);

/* Saves the calling thread's state in @target, which setjmp() is about to fill. */
void jumps_mark(struct __jmp_buf_tag *target);

/* Runs on a new thread, just before @routine is called with @argument. */
void std_thread_follow(routine_function *routine, void *argument);

/* A stub jumps to a handler with the function's own arguments, and then its row. */
typedef long lock_handler(void *a, void *b, void *c, void *d,
			  const struct call *call);

lock_handler locks_take; /* takes a lock in the way that the row says */
lock_handler locks_mutex; /* does so quicker, for a mutex in @a */
lock_handler locks_post; /* posts a semaphore */
lock_handler locks_init; /* makes a lock, where there may have been another */

#endif /* MARK_RUN_INTERCEPT_WRAPPERS_H */
