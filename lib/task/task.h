/* SPDX-License-Identifier: MIT */
/* A task, and the one mapping that holds it. */
#ifndef MARK_TASK_TASK_H
#define MARK_TASK_TASK_H

#include <mark/pool.h>
#include <mark/scratch.h>
#include <mark/task.h>
#include <pthread.h>
#include <semaphore.h>

#include "core/throw.h"
#include "task/gate.h"

/* What a task's stack holds where it has never been written. */
#define MARK_STACK_PAINT 0xa5

/**
 * struct mark_task - A task; its mapping holds, from the bottom up: a guard,
 *	the stack, libc's TLS, a guard, the signal stack, this, the alloca
 *	pool and the secondary stack
 * @attr: With every default filled in, and every size rounded.
 * @name: The copy that @attr points to.
 * @fn: What it runs.
 * @arg: The argument of @fn.
 * @guard: How to call @fn, or NULL to call it bare.
 * @mapping: The first byte of the lower guard.
 * @mapping_size: Its bytes, guards included.
 * @libc_bytes: Those of the stack and the TLS, which libc is given.
 * @thread: Its thread.
 * @started: Posted once @ss and @alloca_pool are set.
 * @policy_error: Why it could not take its policy, or 0. It then ends at once.
 * @ticket: Whether @fn may be called.
 * @ss: In its TLS, which outlasts the thread because the mapping does.
 * @alloca_pool: Likewise.
 * @done: Whether @fn has ended.
 * @raised: Whether @occurrence ended it.
 * @occurrence: What it left unhandled.
 * @thrown: The C++ exception that @occurrence describes, if it is one.
 */
struct mark_task {
	struct mark_task_attr attr;
	char name[MARK_NAME_MAX];
	void (*fn)(void *arg);
	void *arg;
	mark_guard_fn *guard;
	char *mapping;
	size_t mapping_size;
	size_t libc_bytes;
	pthread_t thread;
	sem_t started;
	int policy_error;
	_Atomic enum mark_ticket ticket;
	const struct mark_scratch *ss;
	const struct mark_scratch *alloca_pool;
	bool done;
	bool raised;
	struct mark_occurrence occurrence;
	struct mark_thrown thrown;
} __attribute__((aligned(MARK_SCRATCH_ALIGN)));

/* The task that this thread is, or NULL. */
extern MARK_TLS struct mark_task *mark_current_task;

#endif /* MARK_TASK_TASK_H */
