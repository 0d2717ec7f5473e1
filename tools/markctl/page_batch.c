// SPDX-License-Identifier: MIT
/*
 * Lets markctl take and free much memory without holding up a real-time thread.
 *
 * Since 6.7, Linux refills a CPU's free pages in batches that double for as long as
 * none is freed, to thousands, with interrupts off. Reading debug information would
 * hold up a real-time thread that way. Each page that is freed halves the batch, so
 * a timer frees one now and then.
 */
#include "page_batch.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

#include "seal/maps.h"
#include "signals.h"

/* markctl passes signals on to the command, but nothing has a use for this one. */
#define TIMER_SIGNAL SIGSTKFLT
#define INTERVAL_NS 250000

#define STEP_BYTES (128 << 10)
#define MAX_RANGES 1024
#define MAX_RANGE_BYTES (8ULL << 30)

/* The linker puts these around what markctl's own file has. */
extern const char __executable_start[], edata[];

static unsigned int depth;
static bool has_timer;
static timer_t timer;

static void free_a_page(void)
{
	static volatile char *page;

	page = page  ?:
		       mmap(NULL, 1, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return;
	*page = 1;
	madvise((char *)page, 1, MADV_DONTNEED);
}

/* The timer is set anew each time, so that a slow machine still makes progress. */
static void tick(int number)
{
	const struct itimerspec once = { .it_value.tv_nsec = INTERVAL_NS };
	const int error = errno;

	free_a_page();
	timer_settime(timer, 0, &once, NULL);
	errno = error;
}

void page_batch_limit(void)
{
	const struct sigaction action = { .sa_handler = tick,
					  .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = TIMER_SIGNAL };

	if (depth++)
		return;
	has_timer = !timer_create(CLOCK_MONOTONIC, &event, &timer);
	if (!has_timer)
		return;
	sigaction(TIMER_SIGNAL, &action, NULL);
	tick(TIMER_SIGNAL);
	signal_mask(SIG_UNBLOCK, TIMER_SIGNAL);
}

void page_batch_unlimit(void)
{
	if (--depth || !has_timer)
		return;
	/* A signal that is pending is taken here, and so is never passed on. */
	timer_delete(timer);
	signal_mask(SIG_BLOCK, TIMER_SIGNAL);
}

int page_batch_allocate(int fd, size_t bytes)
{
	int error = 0;

	for (size_t at = 0; at < bytes && !error; at += STEP_BYTES) {
		free_a_page();
		error = posix_fallocate(fd, (off_t)at,
					(off_t)MIN(STEP_BYTES, bytes - at));
	}
	return error;
}

void page_batch_defer_frees(void)
{
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
}

/*
 * Whether page_batch_exit() can do without the pages. It needs its stack, and the
 * relocated data of markctl and of libc. libc's are small, but Capstone's are 2 MiB.
 */
static bool is_expendable(const struct mark_maps *maps)
{
	/* A sanitizer's shadow memory would take minutes to go through. */
	if (maps->bytes > MAX_RANGE_BYTES)
		return false;
	if (!*maps->name || g_str_equal(maps->name, "[heap]"))
		return true;
	return maps->file.inode && maps->bytes > 4 * STEP_BYTES &&
	       (maps->start >= edata || maps->start < __executable_start);
}

/*
 * At exit Linux frees pages by the hundred, and unless it is fully preemptible a
 * real-time thread waits for each batch. So give most back a few at a time.
 */
void page_batch_exit(int status)
{
	struct iovec ranges[MAX_RANGES];
	struct mark_maps maps;
	int count = 0;

	if (mark_maps_open(&maps, 0))
		_exit(status);
	while (count < MAX_RANGES && mark_maps_next(&maps))
		if (is_expendable(&maps))
			ranges[count++] =
				(struct iovec){ maps.start, maps.bytes };
	/* The loader is about to lose its tables, so call just one function. */
	for (const struct iovec *range = ranges; count--; range++)
		for (size_t at = 0; at < range->iov_len; at += STEP_BYTES)
			syscall(SYS_madvise, (char *)range->iov_base + at,
				MIN(STEP_BYTES, range->iov_len - at),
				MADV_DONTNEED);
	for (;;)
		syscall(SYS_exit_group, status);
}
