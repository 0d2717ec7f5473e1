// SPDX-License-Identifier: MIT
/* A real-time policy that markctl inherits is the command's, and not its own. */
#include "launch/priority.h"

#include <errno.h>
#include <glib.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "run/protocol.h"

void priority_drop(void)
{
	const struct sched_param ordinary = { 0 };
	int policy = sched_getscheduler(0);

	/* Keep SCHED_RESET_ON_FORK, as it takes a privilege to clear it. */
	if (run_sched(policy, 0) & RUN_SCHED_REALTIME)
		sched_setscheduler(0,
				   SCHED_OTHER | (policy & SCHED_RESET_ON_FORK),
				   &ordinary);
}

struct priority priority_before_fork(void)
{
	struct priority priority = { 0 };
	int policy = sched_getscheduler(0);

	if (policy != SCHED_DEADLINE && !(policy & SCHED_RESET_ON_FORK))
		return priority;
	syscall(SYS_sched_getattr, 0, &priority, sizeof(priority), 0);
	priority_drop();
	return priority;
}

void priority_restore(const struct priority *priority)
{
	/* The kernel frees our share of SCHED_DEADLINE only when its period ends. */
	for (int tries = 0; priority->size; tries++) {
		if (!syscall(SYS_sched_setattr, 0, priority, 0))
			return;
		if (errno != EBUSY || tries) {
			fprintf(stderr,
				"markctl: the command cannot have markctl's scheduling policy: %s\n",
				g_strerror(errno));
			return;
		}
		g_usleep(priority->period_ns / 1000 + 1000);
	}
}
