// SPDX-License-Identifier: MIT
/* Page faults after the seal. */
#include "seal/faults.h"

#include <signal.h>
#include <sys/resource.h>

#include "core/error.h"
#include "unwind/unwind.h"

/* The kernel's TRAP_PERF, which glibc's headers lack. */
#define CODE_PERF 6

uint64_t mark_faults_taken(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static void trapped(int number, siginfo_t *info, void *context)
{
	if (info->si_code == CODE_PERF)
		mark_die("page fault at %p after the seal", info->si_addr);
	signal(number, SIG_DFL);
	raise(number);
}

/* The bare signal would end the program too, but with no word of why. */
static void explain_traps(void)
{
	const struct sigaction ours = { .sa_sigaction = trapped,
					.sa_flags = SA_SIGINFO | SA_ONSTACK };
	struct sigaction theirs;

	if (!sigaction(SIGTRAP, NULL, &theirs) && theirs.sa_handler == SIG_DFL)
		sigaction(SIGTRAP, &ours, NULL);
}

int mark_faults_forbid(enum mark_late policy)
{
	if (policy != MARK_LATE_ABORT)
		return mark_watch(0, MARKPOOL_PHASE_LATE, 0);
	explain_traps();
	return mark_watch(0, MARKPOOL_PHASE_LATE, MARKPOOL_WATCH_TRAP);
}
