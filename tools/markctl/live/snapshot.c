// SPDX-License-Identifier: MIT
/*
 * Judges a run that is still going, in a copy of markctl.
 *
 * Naming frames can take seconds, and a process may be waiting for an answer. So
 * a copy does the work, as if the run had ended there. The memory that this takes
 * goes when the copy does, so markctl's own does not grow.
 */
#include "live/snapshot.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/processes.h"
#include "seal/maps.h"
#include "signals.h"

#define RELEASE_BYTES (128 << 10)
#define MAX_RANGES 1024

#define PACE_US 250

static volatile char *spare_page;

static void free_a_page(int number)
{
	*spare_page = 1;
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call. */
	madvise((char *)spare_page, 1, MADV_DONTNEED);
}

/*
 * Since 6.7, Linux refills a CPU's free pages in batches that double for as long as
 * none is freed, to thousands, with interrupts off. Reading debug information would
 * hold up a real-time thread that way. Each page that is freed halves the batch.
 */
static void pace_allocation(void)
{
	const struct itimerval often = { { 0, PACE_US }, { 0, PACE_US } };

	spare_page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (spare_page == MAP_FAILED)
		_exit(1);
	signal(SIGALRM, free_a_page);
	setitimer(ITIMER_REAL, &often, NULL);
}

/*
 * At exit Linux frees pages by the hundred, and unless it is fully preemptible a
 * real-time thread waits for each batch. So give most back a few at a time.
 */
void snapshot_exit(bool failed)
{
	struct iovec ranges[MAX_RANGES];
	struct mark_maps maps;
	int count = 0;

	if (mark_maps_open(&maps, 0))
		_exit(failed);
	while (count < MAX_RANGES && mark_maps_next(&maps))
		if (!*maps.name || g_str_equal(maps.name, "[heap]"))
			ranges[count++] =
				(struct iovec){ maps.start, maps.bytes };
	for (const struct iovec *range = ranges; count--; range++)
		for (size_t at = 0; at < range->iov_len; at += RELEASE_BYTES)
			madvise((char *)range->iov_base + at,
				MIN(RELEASE_BYTES, range->iov_len - at),
				MADV_DONTNEED);
	/* The loader has lost its tables, and can bind no new function. */
	for (;;)
		syscall(SYS_exit_group, failed);
}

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
	/* Free nothing in bulk before snapshot_exit(). */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	pace_allocation();
	signal_mask(SIG_UNBLOCK, SIGALRM);
	return true;
}

void snapshot_stop_pacing(void)
{
	signal_mask(SIG_BLOCK, SIGALRM);
}

void snapshot_commit(void)
{
	signal_mask(SIG_BLOCK, SIGUSR1);
	snapshot_stop_pacing();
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
