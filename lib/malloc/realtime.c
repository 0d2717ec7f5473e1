// SPDX-License-Identifier: MIT
/*
 * Keeps free() from giving pages back in a process with real-time threads.
 *
 * That would cost such a thread a system call if it made the call itself, and
 * otherwise an interrupt now and page faults later. free() cannot ask the kernel
 * for a thread's policy, as a seccomp filter that suits glibc's malloc may
 * forbid the question. So note the policy that the process starts with, and
 * each one that it asks libc for.
 */
#include "malloc/realtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "kernel/sys.h"
#include "malloc/route.h"

/* The policy is the 41st field of /proc/self/stat, and the name the 2nd. */
#define FIELDS_AFTER_NAME 39

/* Looks @name up once, so that later calls take no lock. */
static void *find_next(void *_Atomic *found, const char *name)
{
	if (!*found)
		*found = dlsym(RTLD_NEXT, name);
	return *found;
}

#define NEXT(function) ((typeof(function) *)find_next(&next, #function))

static void note_policy(int policy)
{
	policy &= ~SCHED_RESET_ON_FORK;
	if (route_in_use() && (policy == SCHED_FIFO || policy == SCHED_RR ||
			       policy == SCHED_DEADLINE))
		route_keep_pages();
}

int sched_setscheduler(pid_t pid, int policy, const struct sched_param *param)
{
	static void *_Atomic next;

	note_policy(policy);
	return NEXT(sched_setscheduler)(pid, policy, param);
}

int pthread_setschedparam(pthread_t thread, int policy,
			  const struct sched_param *param)
{
	static void *_Atomic next;

	note_policy(policy);
	return NEXT(pthread_setschedparam)(thread, policy, param);
}

int pthread_attr_setschedpolicy(pthread_attr_t *attr, int policy)
{
	static void *_Atomic next;

	note_policy(policy);
	return NEXT(pthread_attr_setschedpolicy)(attr, policy);
}

/* With the system calls that the loader has just made, so any filter allows it. */
static int inherited_policy(void)
{
	int fd = mark_sys_open("/proc/self/stat", O_RDONLY);
	char text[1024];
	const char *field;
	long length;

	if (fd < 0)
		return SCHED_OTHER;
	length = mark_sys(read, fd, text, sizeof(text) - 1);
	mark_sys(close, fd);
	text[length < 0 ? 0 : length] = '\0';
	field = strrchr(text, ')');
	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	return field ? (int)strtol(field, NULL, 10) : SCHED_OTHER;
}

void realtime_start(struct mark_heap *heap)
{
	int saved_errno = errno;

	if (heap && mark_heap_release_surplus(heap))
		note_policy(inherited_policy());
	errno = saved_errno;
}
