// SPDX-License-Identifier: MIT
/* Whoever reaps a thread frees what is left of it: the last of its teardown. */
#include "run/libc.h"
#include "run/watcher.h"

static int reaped(int result)
{
	activity.reaping = false;
	return result;
}

/* Calls libc's function @name. */
#define REAP(name, ...) \
	(activity.reaping = true, reaped(libc()->name(__VA_ARGS__)))

EXPORTED int pthread_join(pthread_t thread, void **result)
{
	return REAP(pthread_join, thread, result);
}

EXPORTED int pthread_tryjoin_np(pthread_t thread, void **result)
{
	return REAP(pthread_tryjoin_np, thread, result);
}

EXPORTED int pthread_timedjoin_np(pthread_t thread, void **result,
				  const struct timespec *deadline)
{
	return REAP(pthread_timedjoin_np, thread, result, deadline);
}

EXPORTED int pthread_clockjoin_np(pthread_t thread, void **result,
				  clockid_t clock,
				  const struct timespec *deadline)
{
	return REAP(pthread_clockjoin_np, thread, result, clock, deadline);
}

EXPORTED int pthread_detach(pthread_t thread)
{
	return REAP(pthread_detach, thread);
}

EXPORTED int thrd_join(thrd_t thread, int *result)
{
	return REAP(thrd_join, thread, result);
}

EXPORTED int thrd_detach(thrd_t thread)
{
	return REAP(thrd_detach, thread);
}
