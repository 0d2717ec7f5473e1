// SPDX-License-Identifier: MIT
/*
 * heap-crowd WORKLOAD: prints one figure about the malloc that is preloaded.
 *
 *	1000-threads, 64-large	the seconds of CPU time for many threads at once
 *	5-to-25M		the same, to replace and fill blocks of those sizes
 *	burst-large, -small	the MiB still resident once 256 MiB has been freed
 *	before, after		the ns for a call before and after another thread
 *				has entered a MARK_NO_ALLOC_SCOPE
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"
#include "plan.h"

#define LIVE 16
#define BURST (256 * MiB)

static pthread_barrier_t barrier;
static size_t calls, doublings;

/* Replaces blocks of 16 B to 32 B times a power of two. */
static void churn(uint64_t seed, void **blocks)
{
	for (size_t i = 0; i < calls; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		free(blocks[seed >> 60]);
		blocks[seed >> 60] =
			malloc((16 + (seed >> 50) % 16)
			       << (seed >> 30) % 1024 * doublings / 1024);
		*(char *)blocks[seed >> 60] = 1;
	}
}

static void *member(void *number)
{
	void *blocks[LIVE] = {};

	pthread_barrier_wait(&barrier);
	churn((uintptr_t)number, blocks);
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < LIVE; i++)
		free(blocks[i]);
	return NULL;
}

static double crowd(size_t count, size_t calls_each, size_t sizes)
{
	pthread_t threads[count];
	pthread_attr_t attr;

	calls = calls_each;
	doublings = sizes;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 128 * KiB);
	pthread_barrier_init(&barrier, NULL, count);
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], &attr, member, (void *)i))
			errx(1, "cannot start a thread");
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return (double)clock() / CLOCKS_PER_SEC;
}

static double refill_large(void)
{
	void *blocks[20] = {};

	for (int i = 0; i < 1000; i++) {
		void **slot = &blocks[lrand48() % BENCH_COUNT(blocks)];
		size_t bytes = 5 * MiB + lrand48() % (20 * MiB);

		free(*slot);
		*slot = memset(malloc(bytes), 1, bytes);
	}
	return (double)clock() / CLOCKS_PER_SEC;
}

/* The blocks are freed in random order. */
static double burst(size_t least, size_t most)
{
	void **blocks = map_memory(BURST / least * sizeof(*blocks));
	size_t count = 0, kib = 0;
	char line[128];
	FILE *status;

	for (size_t total = 0, bytes; total < BURST; total += bytes) {
		bytes = log_uniform(least, most);
		blocks[count++] = memset(malloc(bytes), 1, bytes);
	}
	for (size_t left = count; left; left--) {
		void **slot = &blocks[lrand48() % left];

		free(*slot);
		*slot = blocks[left - 1];
	}
	status = fopen("/proc/self/status", "r");
	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssAnon:", 8))
			kib = strtoul(line + 8, NULL, 10);
	return (double)(kib * KiB - count * sizeof(*blocks)) / MiB;
}

static void *sit_in_scope(void *enter)
{
	if (enter)
		((void (*)(void))enter)();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static double beside(void *enter)
{
	void *blocks[LIVE] = {};
	pthread_t thread;
	uint64_t start;

	calls = 5000000;
	doublings = 4;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, sit_in_scope, enter);
	pthread_barrier_wait(&barrier);
	start = bench_now_ns();
	churn(1, blocks);
	return (double)(bench_now_ns() - start) / (2 * calls);
}

static double figure_of(const char *workload)
{
	if (!strcmp(workload, "1000-threads"))
		return crowd(1000, 10000, 8);
	if (!strcmp(workload, "64-large"))
		return crowd(64, 30000, 14);
	if (!strcmp(workload, "5-to-25M"))
		return refill_large();
	if (!strcmp(workload, "burst-large"))
		return burst(256 * KiB, 2 * MiB);
	if (!strcmp(workload, "burst-small"))
		return burst(16, 4 * KiB);
	if (!strcmp(workload, "before"))
		return beside(NULL);
	if (strcmp(workload, "after") ||
	    !dlsym(RTLD_DEFAULT, "mark_no_alloc_enter"))
		errx(2, "cannot measure %s", workload);
	return beside(dlsym(RTLD_DEFAULT, "mark_no_alloc_enter"));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: heap-crowd WORKLOAD");
	printf("%g\n", figure_of(argv[1]));
	return 0;
}
