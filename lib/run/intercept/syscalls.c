// SPDX-License-Identifier: MIT
/* Wraps syscall() and prctl(), and the ways to fork that run no fork handler. */
#include "run/intercept/wrappers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "run/libc.h"
#include "run/threads.h"

/* The start of the kernel's struct sched_attr. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
};

static long call(long number, const long with[6])
{
	return libc()->syscall(number, with[0], with[1], with[2], with[3],
			       with[4], with[5]);
}

/* From its first filter on, any system call of ours might end the program. */
static long confine(long number, const long with[6], bool strict)
{
	long result;

	/* A filter of NULL only asks whether the kernel has the feature. */
	if (strict || with[2])
		mark_sandboxed = true;
	result = call(number, with);
	if (result >= 0)
		seccomp_installed(strict ? NULL :
					   (const struct sock_fprog *)with[2]);
	return result;
}

static long control(const long with[6])
{
	long result;

	if (with[0] == PR_SET_SECCOMP)
		return confine(SYS_prctl, with, with[1] == SECCOMP_MODE_STRICT);
	result =
		libc()->prctl((int)with[0], with[1], with[2], with[3], with[4]);
	if (with[0] == PR_SET_NAME && !result)
		threads_rename(threads_own_slot(), (const char *)with[1]);
	return result;
}

EXPORTED int prctl(int option, ...)
{
	long with[6] = { option };
	va_list rest;

	CALLS_NOTICE();
	va_start(rest, option);
	for (int at = 1; at < 5; at++)
		with[at] = va_arg(rest, long);
	va_end(rest);
	return (int)control(with);
}

static long set_attributes(const long with[6])
{
	const struct scheduling *asked = (const struct scheduling *)with[1];
	long result = call(SYS_sched_setattr, with);

	if ((!result || errno == EPERM) &&
	    !(asked->flags & SCHED_FLAG_KEEP_POLICY))
		scheduling_note(
			(pid_t)with[0],
			(int)asked->policy |
				(asked->flags & SCHED_FLAG_RESET_ON_FORK ?
					 SCHED_RESET_ON_FORK :
					 0),
			(int)asked->priority, result);
	return result;
}

/* glibc has this from version 2.41, and its own would not come through ours. */
#if __GLIBC_PREREQ(2, 41)
EXPORTED int sched_setattr(pid_t tid, struct sched_attr *attr,
			   unsigned int flags)
{
	CALLS_NOTICE();
	return (int)set_attributes((const long[6]){ tid, (long)attr, flags });
}
#endif

static long fork_by(long number, const long with[6])
{
	long result;

	processes_before_fork();
	result = call(number, with);
	if (!result)
		processes_in_child(processes_own_id());
	return result;
}

EXPORTED pid_t _Fork(void)
{
	pid_t pid;

	CALLS_NOTICE();
	processes_before_fork();
	pid = libc()->_Fork();
	if (!pid)
		processes_in_child(threads_id_of(pthread_self()));
	return pid;
}

struct cloned {
	int (*function)(void *argument);
	void *argument;
};

static int start_cloned(void *data)
{
	const struct cloned cloned = *(const struct cloned *)data;
	int status;

	processes_in_child(processes_own_id());
	status = cloned.function(cloned.argument);
	processes_exiting();
	return status;
}

/* A child that shares the caller's memory is checked as part of the caller. */
EXPORTED int clone(int (*function)(void *), void *stack, int flags,
		   void *argument, ...)
{
	struct cloned cloned = { function, argument };
	pid_t *parent_tid, *child_tid;
	va_list rest;
	void *tls;

	CALLS_NOTICE();
	va_start(rest, argument);
	parent_tid = va_arg(rest, pid_t *);
	tls = va_arg(rest, void *);
	child_tid = va_arg(rest, pid_t *);
	va_end(rest);
	if (function && !(flags & (CLONE_VM | CLONE_SETTLS))) {
		processes_before_fork();
		function = start_cloned;
		argument = &cloned;
	}
	return libc()->clone(function, stack, flags, argument, parent_tid, tls,
			     child_tid);
}

static long execute(long number, int fd, long path, long envp,
		    const long with[6])
{
	if (!path)
		return call(number, with);
	exec_announce(fd, (const char *)path, (char *const *)envp);
	return exec_retract((int)call(number, with));
}

static long dispatch(long number, const long with[6], const void *from)
{
	switch (number) {
	case SYS_prctl:
		return control(with);
	case SYS_seccomp:
		if (with[0] == SECCOMP_SET_MODE_FILTER)
			return confine(number, with, false);
		if (with[0] == SECCOMP_SET_MODE_STRICT && !with[1] && !with[2])
			return confine(number, with, true);
		break;
	case SYS_sched_setscheduler:
		return sched_setscheduler((pid_t)with[0], (int)with[1],
					  (const struct sched_param *)with[2]);
	case SYS_sched_setattr:
		return set_attributes(with);
	case SYS_execve:
		return execute(number, AT_FDCWD, with[0], with[2], with);
	case SYS_execveat:
		return execute(number, (int)with[0], with[1], with[3], with);
#ifdef SYS_fork
	case SYS_fork:
		return fork_by(number, with);
#endif
	case SYS_clone:
		if (!(with[0] & (CLONE_VM | CLONE_SETTLS)))
			return fork_by(number, with);
		break;
	case SYS_clone3:
		if (with[0] && with[1] >= CLONE_ARGS_SIZE_VER0 &&
		    !(((const struct clone_args *)with[0])->flags &
		      (CLONE_VM | CLONE_SETTLS)))
			return fork_by(number, with);
		break;
	case SYS_mmap:
		if (with[3] & MAP_ANONYMOUS && !memory_admit(with[1], from))
			return -1;
		break;
	}
	return call(number, with);
}

EXPORTED long syscall(long number, ...)
{
	long with[6];
	va_list rest;

	CALLS_NOTICE();
	va_start(rest, number);
	for (int at = 0; at < 6; at++)
		with[at] = va_arg(rest, long);
	va_end(rest);
	TIMED_WAIT(futex, number == SYS_futex);
	return dispatch(number, with, CALLER);
}
