// SPDX-License-Identifier: MIT
/*
 * Resumes a wait that only the tracing has cut short.
 *
 * Signals that a program ignores reach a traced thread, and so does our attaching.
 * Either would make epoll_wait() and a few others fail where they never did. So
 * the call is made again, with what is left of its timeout.
 */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor/tracee.h"

/* Below the stack pointer, a function may have this much in use. */
#define RED_ZONE_BYTES 128

/* The waits that fail with EINTR and have a relative timeout as an argument. */
static const struct timed_call {
	uint64_t number;
	int argument;
	bool in_ms; /* or else it points to a struct timespec */
} timed_calls[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, 3, true },
#endif
	{ SYS_epoll_pwait, 3, true },	   { SYS_epoll_pwait2, 3, false },
	{ SYS_rt_sigtimedwait, 2, false }, { SYS_semtimedop, 3, false },
	{ SYS_io_getevents, 4, false },
};

/* close() and connect() take effect even if they fail with EINTR. */
static bool can_repeat(uint64_t number)
{
	return number != SYS_close && number != SYS_connect;
}

#ifdef __x86_64__

/* With this kernel-internal errno, a call starts again unless a handler runs. */
#define ERESTARTNOHAND 514

static unsigned long long *argument_in(struct user_regs_struct *regs, int index)
{
	unsigned long long *const all[] = { &regs->rdi, &regs->rsi, &regs->rdx,
					    &regs->r10, &regs->r8,  &regs->r9 };

	return all[index];
}

/* Returns whether the thread will make its call again, unless that is @handled. */
static bool rewind_call(const struct restart *restart,
			struct user_regs_struct *regs, bool handled)
{
	if ((long)regs->orig_rax < 0 || !can_repeat(regs->orig_rax))
		return false;
	if ((long)regs->rax == -EINTR)
		regs->rax = -ERESTARTNOHAND;
	return !handled && (long)regs->rax == -ERESTARTNOHAND;
}

#else

#define SVC_BYTES 4

static unsigned long long *argument_in(struct user_regs_struct *regs, int index)
{
	return &regs->regs[index];
}

/* arm64 has settled whether to restart a call by the time that it stops. */
static bool rewind_call(const struct restart *restart,
			struct user_regs_struct *regs, bool handled)
{
	uint64_t after = restart->call.instruction_pointer;

	if (!restart->interrupted || !can_repeat(restart->call.entry.nr) ||
	    regs->pc != after - (restart->due ? SVC_BYTES : 0))
		return false;
	regs->pc = after - (handled ? 0 : SVC_BYTES);
	regs->regs[0] = handled ? (uint64_t)-EINTR :
				  restart->call.entry.args[0];
	return !handled;
}

#endif

void restart_signalled(struct tracee *tracee, int number)
{
	struct restart *restart = &tracee->restart;
	struct user_regs_struct regs = tracee_registers(tracee);

	restart->due =
		rewind_call(restart, &regs, tracee_handles(tracee, number)) &&
		restart->interrupted;
	restart->interrupted = restart->due;
	tracee_set_registers(tracee, regs);
}

static void set_argument(const struct tracee *tracee, int index, uint64_t value)
{
	struct user_regs_struct regs = tracee_registers(tracee);

	*argument_in(&regs, index) = value;
	tracee_set_registers(tracee, regs);
}

/* The program's timespec may be read-only, so the rest goes on its stack. */
static uint64_t shorten_timespec(const struct tracee *tracee, uint64_t address,
				 int64_t spent_us)
{
	uint64_t copy = tracee->restart.call.stack_pointer - RED_ZONE_BYTES -
			sizeof(struct timespec);
	struct timespec left;

	if (!address || pread(tracee->memory, &left, sizeof(left),
			      (off_t)address) != sizeof(left))
		return address;
	left.tv_sec -= spent_us / G_USEC_PER_SEC;
	left.tv_nsec -= spent_us % G_USEC_PER_SEC * 1000;
	if (left.tv_nsec < 0) {
		left.tv_sec--;
		left.tv_nsec += 1000L * G_USEC_PER_SEC;
	}
	if (left.tv_sec < 0)
		left = (struct timespec){};
	if (ptrace(PTRACE_POKEDATA, tracee->tid, copy, left.tv_sec) ||
	    ptrace(PTRACE_POKEDATA, tracee->tid,
		   copy + offsetof(struct timespec, tv_nsec), left.tv_nsec))
		return address;
	return copy;
}

static void shorten(struct tracee *tracee, const struct timed_call *call)
{
	struct restart *restart = &tracee->restart;
	int64_t spent_us = g_get_monotonic_time() - restart->began_us;
	uint64_t timeout = restart->call.entry.args[call->argument];

	if (!call->in_ms)
		timeout = shorten_timespec(tracee, timeout, spent_us);
	else if ((int)timeout > 0)
		timeout = MAX((int)timeout - spent_us / 1000, 0);
	set_argument(tracee, call->argument, timeout);
	restart->changed = call->argument;
}

void restart_enter(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info)
{
	struct restart *restart = &tracee->restart;

	if (!restart->due || info->entry.nr != restart->call.entry.nr) {
		*restart =
			(struct restart){ .call = *info,
					  .began_us = g_get_monotonic_time() };
		return;
	}
	restart->due = false;
	for (size_t at = 0; at < G_N_ELEMENTS(timed_calls); at++)
		if (timed_calls[at].number == info->entry.nr)
			shorten(tracee, &timed_calls[at]);
}

void restart_leave(struct tracee *tracee,
		   const struct __ptrace_syscall_info *info)
{
	struct restart *restart = &tracee->restart;

	/* A system call keeps the registers of its arguments. */
	if (restart->changed)
		set_argument(tracee, restart->changed,
			     restart->call.entry.args[restart->changed]);
	restart->changed = 0;
	restart->interrupted = info->exit.rval == -EINTR &&
			       restart->call.entry.nr != SYS_rt_sigreturn;
}
