/* SPDX-License-Identifier: MIT */
/*
 * The calls of functions of --within that a thread has begun and not finished.
 *
 * The thread is in one scope while there is any. With fibers they can end in any
 * order, so each is known by its place: where its return address is on a stack.
 * All but open_calls_any() need the bypass to be on.
 */
#ifndef MARK_RUN_OPEN_CALLS_H
#define MARK_RUN_OPEN_CALLS_H

#include <stdbool.h>
#include <stdint.h>

bool open_calls_any(void);

/* A call of the function at @site begins. */
void open_calls_enter(uintptr_t place, uintptr_t site);

/* A call returns to @from. False if it was taken to have ended already. */
bool open_calls_return(uintptr_t place, const void *from);

/* An exception leaves the innermost call on this stack. */
void open_calls_unwind(void);

/* A longjmp() is about to set the stack pointer to @target. */
void open_calls_jump(uintptr_t target);

#endif /* MARK_RUN_OPEN_CALLS_H */
