// SPDX-License-Identifier: MIT
/*
 * loop plain|mlockall|seal FILE: a 1 kHz real-time loop that allocates, beside
 * a thread that forks and that fills the page cache from FILE. Prints a line
 * for each cycle and each fork: its kind, nanoseconds, and page faults.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <mark/seal.h>

#include "bench.h"

#define MILLISECOND 1000000
#define WARM_UP_CYCLES 500
#define CYCLES 10000
#define LIVE_BLOCKS 1024
#define BLOCKS_A_CYCLE 8
#define RESERVE_BYTES (4 << 20)
#define READ_BYTES (256 << 10)
#define READS_A_FORK 10
#define MOST_FORKS 1000

struct sample {
	uint64_t ns;
	long faults;
};

static struct sample cycles[CYCLES], forks[MOST_FORKS];
static int fork_count, file;
static pthread_barrier_t start;
static atomic_bool done;

static long thread_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Replaces a few messages of 16 B to 16 KiB, and writes to each page of them. */
static void work(void)
{
	static char *live[LIVE_BLOCKS];

	for (int i = 0; i < BLOCKS_A_CYCLE; i++) {
		char **block = &live[lrand48() % LIVE_BLOCKS];
		const size_t least = 16 << lrand48() % 10;
		const size_t size = least + lrand48() % least;

		free(*block);
		*block = malloc(size);
		if (!*block)
			err(1, "malloc");
		for (size_t at = 0; at < size; at += 256)
			(*block)[at] = 1;
	}
}

/* A cycle is timed from when it was due, so a late start counts against it. */
static void run_cycles(int count)
{
	uint64_t due = bench_now_ns();
	long faults = thread_faults();

	for (int i = 0; i < count; i++) {
		const long before = faults;
		struct timespec wake;
		uint64_t ns;

		due += MILLISECOND;
		wake = (struct timespec){ due / 1000000000, due % 1000000000 };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
		work();
		ns = bench_now_ns() - due;
		faults = thread_faults();
		cycles[i] = (struct sample){ ns, faults - before };
	}
}

static void fork_once(void)
{
	const long faults = thread_faults();
	const uint64_t begin = bench_now_ns();
	const pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		usleep(5000);
		_exit(0);
	}
	forks[fork_count++] = (struct sample){ bench_now_ns() - begin,
					       thread_faults() - faults };
	waitpid(child, NULL, 0);
}

static void *disturb(void *unused)
{
	static char buffer[READ_BYTES];

	pthread_barrier_wait(&start);
	while (!done && fork_count < MOST_FORKS) {
		for (int i = 0; i < READS_A_FORK; i++) {
			if (read(file, buffer, READ_BYTES) != READ_BYTES)
				errx(1, "the file is too short");
			usleep(10000);
		}
		fork_once();
	}
	return unused;
}

/* The usual recipe: keep freed memory, lock it all, and touch a reserve. */
static void lock_all(void)
{
	char *reserve;

	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_MMAP_MAX, 0);
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		err(1, "mlockall");
	reserve = malloc(RESERVE_BYTES);
	bench_keep(reserve);
	free(reserve);
}

#define PRELOADED(name) ((__typeof__(&name))dlsym(RTLD_DEFAULT, #name))

static void seal(void)
{
	const unsigned int needed = MARK_GUARANTEE_MALLOC |
				    MARK_GUARANTEE_PINNED;
	struct mark_seal_stats stats;

	if (!PRELOADED(mark_seal))
		errx(1, "libmark-malloc.so is not preloaded");
	if (PRELOADED(mark_seal)(MARK_SEAL_REUSE))
		errx(1, "%s", PRELOADED(mark_last_error)());
	PRELOADED(mark_seal_stats)(&stats);
	if ((stats.guarantees & needed) != needed)
		errx(1, "the heap is not ours, or not pinned");
}

static pthread_t start_disturber(void)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_barrier_init(&start, NULL, 2);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	if (pthread_create(&thread, &attr, disturb, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static void print(const char *kind, const struct sample *samples, int count)
{
	for (int i = 0; i < count; i++)
		printf("%s %ju %ld\n", kind, (uintmax_t)samples[i].ns,
		       samples[i].faults);
}

int main(int argc, char **argv)
{
	const struct sched_param priority = { .sched_priority = 80 };
	pthread_t disturber;

	if (argc != 3)
		errx(2, "usage: loop plain|mlockall|seal FILE");
	file = open(argv[2], O_RDONLY);
	if (file < 0)
		err(1, "%s", argv[2]);
	disturber = start_disturber();
	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		err(1, "SCHED_FIFO");

	memset(cycles, 0, sizeof(cycles));
	run_cycles(WARM_UP_CYCLES);
	if (!strcmp(argv[1], "mlockall"))
		lock_all();
	if (!strcmp(argv[1], "seal"))
		seal();
	pthread_barrier_wait(&start);
	run_cycles(CYCLES);
	done = true;
	pthread_join(disturber, NULL);

	print("cycle", cycles, CYCLES);
	print("fork", forks, fork_count);
	return 0;
}
