// SPDX-License-Identifier: MIT
/* Page faults after the seal. */

#include <signal.h>

#include "core/error.h"
#include "kernel/device.h"
#include "kernel/sys.h"
#include "seal/late.h"
#include "seal/tids.h"
#include "task/priority.h"
#include "unwind/unwind.h"

/* The kernel's TRAP_PERF, which glibc's headers lack. */
#define CODE_PERF 6

static void trapped(int number, siginfo_t *info, void *context)
{
	/* A thread inherits its creator's trap, and keeps it without its policy. */
	if (info->si_code == CODE_PERF && mark_late_spares())
		return;
	if (info->si_code == CODE_PERF)
		mark_die("page fault at %p after the seal", info->si_addr);
	/* The module's trap for a thread that became real-time has no code of its own. */
	if (info->si_code == SI_KERNEL && mark_late.realtime_only &&
	    mark_is_realtime(sched_getscheduler(0)))
		mark_die("page fault or breakpoint after the seal");
	signal(number, SIG_DFL);
	raise(number);
}

/* The bare signal would end the program too, but with no word of why. */
static void explain_traps(void)
{
	const struct sigaction ours = { .sa_sigaction = trapped,
					.sa_flags = SA_SIGINFO | SA_ONSTACK |
						    SA_RESTART };
	struct sigaction theirs;

	if (!sigaction(SIGTRAP, NULL, &theirs) && theirs.sa_handler == SIG_DFL)
		sigaction(SIGTRAP, &ours, NULL);
}

/* A thread that is real-time already is watched by id, so its traps have an address. */
static int watch_realtime_threads(unsigned int flags)
{
	struct mark_tids tids = { .fd = mark_sys_open("/proc/self/task",
						      O_RDONLY | O_DIRECTORY) };
	int error = 0;
	pid_t tid;

	if (tids.fd < 0)
		return mark_fail_errno(tids.fd, "list the threads");
	while (!error && (tid = mark_tids_next(&tids))) {
		if (mark_is_realtime(sched_getscheduler(tid)))
			error = mark_watch(tid, MARKPOOL_PHASE_LATE, flags);
		if (error == -ESRCH)
			error = 0;
	}
	mark_sys(close, tids.fd);
	return error ?:
		       mark_watch(0, MARKPOOL_PHASE_LATE,
				  flags | MARKPOOL_WATCH_REALTIME);
}

int mark_faults_forbid(enum mark_late policy, bool realtime_only)
{
	const unsigned int flags =
		policy == MARK_LATE_ABORT ? MARKPOOL_WATCH_TRAP : 0;

	if (flags)
		explain_traps();
	return realtime_only ? watch_realtime_threads(flags) :
			       mark_watch(0, MARKPOOL_PHASE_LATE, flags);
}
