// SPDX-License-Identifier: MIT
/*
 * Judges a run that is still going, in a copy of markctl.
 *
 * Naming frames can take seconds, and a process may be waiting for an answer. So
 * a copy does the work, as if the run had ended there. The memory that this takes
 * goes when the copy does, so markctl's own does not grow.
 */
#include "live/snapshot.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/processes.h"
#include "page_batch.h"
#include "signals.h"

bool snapshot_fork(struct snapshot *snapshot, struct monitor *monitor)
{
	pid_t pid;

	monitor_prepare_copy(monitor);
	/* This is safe, as markctl's other thread never takes a lock. */
	pid = fork_hidden();
	snapshot->pid = MAX(pid, 0);
	snapshot->failed = pid < 0;
	if (pid)
		return false;
	signal(SIGUSR1, SIG_DFL);
	signal_mask(SIG_UNBLOCK, SIGUSR1);
	page_batch_defer_frees();
	page_batch_limit();
	return true;
}

void snapshot_commit(void)
{
	signal_mask(SIG_BLOCK, SIGUSR1);
	page_batch_unlimit();
}

static uint64_t time_ns(struct timeval time)
{
	return (time.tv_sec * 1000000ULL + time.tv_usec) * 1000;
}

static bool reap(struct snapshot *snapshot, int flags)
{
	struct rusage usage = {};
	int status = 0;

	if (!wait4(snapshot->pid, &status, flags | __WCLONE, &usage))
		return false;
	*snapshot = (struct snapshot){
		.cpu_ns = time_ns(usage.ru_utime) + time_ns(usage.ru_stime),
		.failed = status,
	};
	return true;
}

bool snapshot_is_busy(struct snapshot *snapshot)
{
	return snapshot->pid && !reap(snapshot, WNOHANG);
}

void snapshot_stop(struct snapshot *snapshot)
{
	if (!snapshot->pid)
		return;
	kill(snapshot->pid, SIGUSR1);
	kill(snapshot->pid, SIGCONT);
	reap(snapshot, 0);
}
