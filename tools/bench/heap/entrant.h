/* SPDX-License-Identifier: MIT */
/* Who is compared, and the processes in which they run. */
#ifndef BENCH_HEAP_ENTRANT_H
#define BENCH_HEAP_ENTRANT_H

#include <stdio.h>

#include <mark/base.h>

#define MAX_ENTRANTS 32

enum group {
	SLIM = 1 << 0,
	SLIM_SHARED = 1 << 1,
	FAT = 1 << 2,
	FAT_SHARED = 1 << 3,
	OUR_MALLOC = 1 << 4,
	OUR_SIZED_MALLOC = 1 << 5,
	MARKCTL = 1 << 6,
	PEER_POOLS = 1 << 7,
	PEER_MALLOCS = 1 << 8,
	OUR_COUNTED_MALLOCS = 1 << 9,
};

/* @prefix is shell text that puts a command on this entrant's malloc. */
struct entrant {
	const char *who;
	enum group group;
	const char *subject;
	const char *prefix;
};

/* A running heap-worker. */
struct worker {
	int pid;
	FILE *socket;
};

/* Fills @entrants with those of @groups, and returns their number. */
size_t entrants_in(unsigned int groups, struct entrant *entrants);

struct worker worker_start(const struct entrant *entrant, const char *job,
			   const char *workload);

/* Has it do one repeat, which gives @count figures. */
void worker_ask(const struct worker *worker, double *figures, size_t count);

void worker_stop(const struct worker *worker);

/* The string is never freed. */
MARK_PRINTF(1, 2) char *format(const char *fmt, ...);

#endif /* BENCH_HEAP_ENTRANT_H */
