/* SPDX-License-Identifier: MIT */
/* Where threads' stacks lie. Nothing here allocates or changes anything. */
#ifndef MARK_CORE_STACK_H
#define MARK_CORE_STACK_H

#include <mark/base.h>

/* The inaccessible bytes below each stack that we make or limit. */
#define MARK_GUARD_BYTES (64 << 10)

/* The stack on which an overflow is raised, and its deferred calls run. */
#define MARK_SIGNAL_STACK_BYTES (64 << 10)

/* @bytes, rounded up to whole pages. */
size_t mark_whole_pages(size_t bytes);

bool mark_on_main_stack(void);

/* The end of the main stack's mapping. */
char *mark_main_stack_top(void);

/* Its lowest usable byte under MARK_STACK and RLIMIT_STACK; NULL if neither. */
char *mark_main_stack_floor(void);

/* What MARK_CONFIG or MARK_STACK asks for, if that is under RLIMIT_STACK. */
size_t mark_main_stack_setting(void);

/*
 * The stack of a thread that is no task: the main thread's limit, or else the
 * size that libc gives by default. The true one cannot be had without malloc.
 */
size_t mark_usual_stack_size(void);

#endif /* MARK_CORE_STACK_H */
