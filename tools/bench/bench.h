/* SPDX-License-Identifier: MIT */
/* What benchmark suites share: the clock, the filter and the output. */
#ifndef BENCH_H
#define BENCH_H

#include <mark/base.h>

MARK_BEGIN_DECLS

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Makes the compiler compute @value, and nothing more. */
#define bench_keep(value) __asm__ volatile("" : : "r"(value))

/* One contestant: @run does one repeat on @input and returns its figure. */
struct bench_case {
	const char *who;
	double (*run)(const void *input);
	const void *input;
};

/* A shared library from BENCH_PEERS. */
struct bench_peer {
	const char *name;
	const char *path;
};

uint64_t bench_now_ns(void);

/* Whether "@measure/@workload" matches BENCH_ONLY. */
bool bench_wanted(const char *measure, const char *workload);

unsigned int bench_repeats(void);

/* The peers that were given by path. The list ends with a NULL name. */
const struct bench_peer *bench_peers(void);

/* Runs a shell command, and returns the number that it prints. */
double bench_figure_of(const char *command);

/* Prints the figure of one repeat. */
void bench_report(const char *measure, const char *workload, const char *who,
		  const char *unit, double value);

/* If it is wanted, warms each case up, then reports interleaved repeats. */
void bench_compare(const char *measure, const char *workload, const char *unit,
		   const struct bench_case *cases, size_t count);

MARK_END_DECLS

#endif /* BENCH_H */
