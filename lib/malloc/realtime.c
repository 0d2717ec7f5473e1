// SPDX-License-Identifier: MIT
/*
 * Keeps free() from giving pages back in a process with real-time threads.
 *
 * That would cost such a thread a system call if it made the call itself, and
 * otherwise an interrupt now and page faults later. free() cannot ask the kernel
 * for a thread's policy, as a seccomp filter that suits glibc's malloc may
 * forbid the question. So note the policy that the process starts with, each one
 * that it asks libc for, and the signs that it will get one from outside: rtkit
 * serves only a process that has limited RLIMIT_RTTIME, and one that locks its
 * memory wants no page faults.
 */

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "kernel/sys.h"
#include "malloc/route.h"

/* The policy is the 41st field of /proc/self/stat, and the name the 2nd. */
#define FIELDS_AFTER_NAME 39

#define RTTIME_LINE "Max realtime timeout"

/* The start of the kernel's struct sched_attr, which older libcs lack. */
struct policy_request {
	uint32_t size;
	uint32_t policy;
};

int set_attributes(pid_t tid, struct policy_request *request,
		   unsigned int flags) __asm__("sched_setattr");

/* The next definition of @function. It is looked up once, as that takes a lock. */
#define NEXT(function)                                      \
	({                                                  \
		static typeof(function) *_Atomic next;      \
		if (!next)                                  \
			next = dlsym(RTLD_NEXT, #function); \
		(typeof(function) *)next;                   \
	})

/* Another library's constructor may give the sign before the pool exists. */
static _Atomic bool expected;

static void expect_real_time(void)
{
	expected = true;
	if (route_in_use())
		route_keep_pages();
}

static void note_policy(int policy)
{
	policy &= ~SCHED_RESET_ON_FORK;
	if (policy == SCHED_FIFO || policy == SCHED_RR ||
	    policy == SCHED_DEADLINE)
		expect_real_time();
}

int sched_setscheduler(pid_t pid, int policy, const struct sched_param *param)
{
	note_policy(policy);
	return NEXT(sched_setscheduler)(pid, policy, param);
}

int pthread_setschedparam(pthread_t thread, int policy,
			  const struct sched_param *param)
{
	note_policy(policy);
	return NEXT(pthread_setschedparam)(thread, policy, param);
}

int pthread_attr_setschedpolicy(pthread_attr_t *attr, int policy)
{
	note_policy(policy);
	return NEXT(pthread_attr_setschedpolicy)(attr, policy);
}

/* Before glibc 2.41 this is the only way to sched_setattr(). */
long syscall(long number, ...)
{
	long with[6], result;
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		with[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_sched_setscheduler)
		note_policy((int)with[1]);
	result = NEXT(syscall)(number, with[0], with[1], with[2], with[3],
			       with[4], with[5]);
	/* Only now is the pointer known to be good. */
	if (number == SYS_sched_setattr && !result)
		note_policy((int)((struct policy_request *)with[1])->policy);
	return result;
}

int set_attributes(pid_t tid, struct policy_request *request,
		   unsigned int flags)
{
	return (int)syscall(SYS_sched_setattr, tid, request, flags);
}

static void note_limit(__rlimit_resource_t resource, bool changes)
{
	if (resource == RLIMIT_RTTIME && changes)
		expect_real_time();
}

/* libc has each of these under two names. */
#define WATCH_LIMITS(set, exchange, limit_type)                        \
	int set(__rlimit_resource_t resource, const limit_type *limit) \
	{                                                              \
		note_limit(resource, true);                            \
		return NEXT(set)(resource, limit);                     \
	}                                                              \
	int exchange(pid_t pid, __rlimit_resource_t resource,          \
		     const limit_type *limit, limit_type *old)         \
	{                                                              \
		note_limit(resource, limit);                           \
		return NEXT(exchange)(pid, resource, limit, old);      \
	}

WATCH_LIMITS(setrlimit, prlimit, struct rlimit)
WATCH_LIMITS(setrlimit64, prlimit64, struct rlimit64)

int mlockall(int flags)
{
	expect_real_time();
	return NEXT(mlockall)(flags);
}

/* This uses only the loader's system calls, so any seccomp filter allows it. */
static const char *read_file(const char *path, char *text, size_t size)
{
	int fd = mark_sys_open(path, O_RDONLY);
	long length = 0;

	if (fd >= 0) {
		length = mark_sys(read, fd, text, size - 1);
		mark_sys(close, fd);
	}
	text[length < 0 ? 0 : length] = '\0';
	return text;
}

static void note_inheritance(void)
{
	char text[2048];
	const char *field;

	field = strrchr(read_file("/proc/self/stat", text, sizeof(text)), ')');
	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	if (field)
		note_policy((int)strtol(field, NULL, 10));
	/* The soft limit comes first. It is a number unless it is "unlimited". */
	field = strstr(read_file("/proc/self/limits", text, sizeof(text)),
		       RTTIME_LINE);
	if (field && strtoul(field + strlen(RTTIME_LINE), NULL, 10))
		expect_real_time();
}

void realtime_start(struct mark_heap *heap)
{
	int saved_errno = errno;

	if (expected)
		route_keep_pages();
	else if (heap && mark_heap_release_surplus(heap))
		note_inheritance();
	errno = saved_errno;
}
