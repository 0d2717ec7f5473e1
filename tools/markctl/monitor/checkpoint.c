// SPDX-License-Identifier: MIT
/*
 * Keeps the -o file current, so that it outlives a markctl that is killed.
 *
 * Naming frames can take seconds, and a process may be waiting for an answer. So
 * a copy of markctl does the work, as if the run had ended there.
 */
#include "monitor/checkpoint.h"

#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/proc.h"
#include "monitor/processes.h"
#include "output.h"
#include "saved/saved.h"

/* A run that is over sooner than this is saved just once. */
#define FIRST_NS 100000000

/* With no new site, only the counts go stale. */
#define REFRESH_NS 10000000000

/* Saving takes at most this part of a CPU. */
#define SHARE 3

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
static G_NORETURN void exit_gently(void)
{
	g_autoptr(GArray) all = proc_plain_mappings();
	struct proc_range ranges[MAX_RANGES];
	guint count = MIN(all->len, MAX_RANGES);

	/* The heap is among them. */
	memcpy(ranges, all->data, count * sizeof(*ranges));
	for (guint at = 0; at < count; at++)
		for (uintptr_t page = ranges[at].start; page < ranges[at].end;
		     page += RELEASE_BYTES)
			madvise((void *)page,
				MIN(RELEASE_BYTES, ranges[at].end - page),
				MADV_DONTNEED);
	/* The loader has lost its tables, and can bind no new function. */
	for (;;)
		syscall(SYS_exit_group, 0);
}

static G_NORETURN void save(struct monitor *monitor)
{
	g_autoptr(GString) file = NULL;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGUSR1);
	sigaddset(&stop, SIGALRM);
	signal(SIGUSR1, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	/* Free nothing in bulk before exit_gently(). */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	pace_allocation();
	monitor_finish_copy(monitor);
	file = saved_encode(monitor->run);
	/* To stop half way through the writing would leave a temporary file. */
	sigprocmask(SIG_BLOCK, &stop, NULL);
	output_write(monitor->options->output, file, NULL);
	exit_gently();
}

/* A device or a pipe cannot be written twice. */
static bool is_replaceable(const char *path)
{
	struct stat status;

	return path && !g_str_has_prefix(path, "/dev/") &&
	       (stat(path, &status) || S_ISREG(status.st_mode));
}

void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor)
{
	uint64_t now = run_now_ns(), progress;

	if (!checkpoint->started_ns) {
		checkpoint->started_ns = now;
		checkpoint->rest_ns = now + FIRST_NS;
	}
	if (checkpoint->writer > 0) {
		if (!waitpid(checkpoint->writer, NULL, WNOHANG | __WCLONE))
			return;
		checkpoint->writer = 0;
		checkpoint->rest_ns =
			now + (now - checkpoint->started_ns) * (SHARE - 1);
	}
	if (now < checkpoint->rest_ns)
		return;
	checkpoint->rest_ns = now + FIRST_NS;
	progress = monitor_progress(monitor);
	if ((progress == checkpoint->progress &&
	     now - checkpoint->started_ns < REFRESH_NS) ||
	    !is_replaceable(monitor->options->output))
		return;
	checkpoint->progress = progress;
	checkpoint->started_ns = now;
	/* A fork with no SIGCHLD at its end. Our other thread never takes a lock. */
	checkpoint->writer =
		(pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (!checkpoint->writer)
		save(monitor);
}

void checkpoint_stop(struct checkpoint *checkpoint)
{
	if (checkpoint->writer <= 0)
		return;
	kill(checkpoint->writer, SIGUSR1);
	kill(checkpoint->writer, SIGCONT);
	waitpid(checkpoint->writer, NULL, __WCLONE);
}
