/* SPDX-License-Identifier: MIT */
/* Finds where a std::thread's work ends and its teardown begins. */
#ifndef MARK_RUN_STD_THREAD_H
#define MARK_RUN_STD_THREAD_H

typedef void *routine_function(void *argument);

/* For a program that has libstdc++ linked in. Call it before any thread starts. */
void std_thread_set_up(void);

/* For a thread that is about to call @routine. Leaves any other kind alone. */
void std_thread_follow(routine_function *routine, void *argument);

#endif /* MARK_RUN_STD_THREAD_H */
