/* SPDX-License-Identifier: MIT */
/* A thread's id, with no system call that a seccomp filter could forbid. */
#ifndef MARK_CORE_THREADS_ID_H
#define MARK_CORE_THREADS_ID_H

#include <pthread.h>
#include <time.h>

/* libc gives it out only as part of the id of the thread's CPU clock. */
static inline pid_t threads_id_of(pthread_t handle)
{
	clockid_t clock;

	return pthread_getcpuclockid(handle, &clock) ? 0 : ~(clock >> 3);
}

#endif /* MARK_CORE_THREADS_ID_H */
