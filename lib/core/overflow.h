/* SPDX-License-Identifier: MIT */
/* Stack overflow, turned into mark_storage_error. */
#ifndef MARK_CORE_OVERFLOW_H
#define MARK_CORE_OVERFLOW_H

#include <mark/exception.h>

/**
 * struct mark_stack - What is known of a thread's stack
 * @task: The task's name, or NULL if the thread is no task.
 * @top: No address from here up is part of it.
 * @size: Its bytes, or 0 if only the fault will tell.
 * @lowest: No fault below here is its overflow. NULL if unknown.
 * @signal_stack: MARK_SIGNAL_STACK_BYTES, with a guard below.
 */
struct mark_stack {
	const char *task;
	char *top;
	size_t size;
	char *lowest;
	char *signal_stack;
};

/* Makes an overflow of @stack, the calling thread's, raise. */
void mark_watch_known_stack(const struct mark_stack *stack);

/* Gives the thread back the signal stack that it had before. */
void mark_unwatch_stack(void);

#endif /* MARK_CORE_OVERFLOW_H */
