/* SPDX-License-Identifier: GPL-2.0-only */
/* What the runtime's tests share. */
#ifndef RUNTIME_SUPPORT_H
#define RUNTIME_SUPPORT_H

#include <mark.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

/* What @fn raised. With nothing, the exception is NULL and the message "". */
static inline struct mark_occurrence outcome(void (*fn)(void *), void *arg)
{
	struct mark_occurrence occurrence = { 0 };

	mark_call_guarded(fn, arg, &occurrence);
	return occurrence;
}

/* Appends a string to this thread's trace, which shows what ran and when. */
static __thread char trace[64];

static NOINLINE __attribute__((unused)) void note(void *text)
{
	size_t length = strlen(trace);

	snprintf(trace + length, sizeof(trace) - length, "%s", (char *)text);
}

/* Recurses @depth times, or without end if that is negative. */
static NOINLINE __attribute__((unused)) void recurse(long depth)
{
	char frame[200];

	frame[0] = 1;
	if (depth)
		recurse(depth - 1);
	__asm__ __volatile__("" : : "r"(frame) : "memory");
}

static inline void overflow(void *unused)
{
	recurse(-1);
}

static inline void run_task(struct mark_task_attr attr, void (*fn)(void *),
			    void *arg)
{
	mark_task_join(mark_task_create(&attr, fn, arg));
}

/* For another thread's progress; the harness ends a wait that never does. */
#define WAIT_UNTIL(condition)        \
	do {                         \
		mark_delay(1000000); \
	} while (!(condition))

#endif /* RUNTIME_SUPPORT_H */
