/* SPDX-License-Identifier: MIT */
/* Finds where a std::thread's work ends and its teardown begins. */
#ifndef MARK_RUN_INTERCEPT_STD_THREAD_H
#define MARK_RUN_INTERCEPT_STD_THREAD_H

typedef void *routine_function(void *argument);

/* On a new thread, just before @routine is called with @argument. */
void std_thread_follow(routine_function *routine, void *argument);

#endif /* MARK_RUN_INTERCEPT_STD_THREAD_H */
