// SPDX-License-Identifier: MIT
/* What benchmark suites share: the clock, the filter and the output. */
#include "bench.h"

#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DEFAULT_REPEATS 9
#define MAX_PEERS 16

uint64_t bench_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

bool bench_wanted(const char *measure, const char *workload)
{
	const char *pattern = getenv("BENCH_ONLY");
	char name[256];

	if (!pattern || !*pattern)
		return true;
	snprintf(name, sizeof(name), "%s/%s", measure, workload);
	return !fnmatch(pattern, name, FNM_EXTMATCH);
}

unsigned int bench_repeats(void)
{
	const char *text = getenv("BENCH_REPEATS");
	unsigned int repeats = text ? strtoul(text, NULL, 10) : 0;

	return repeats ? repeats : DEFAULT_REPEATS;
}

const struct bench_peer *bench_peers(void)
{
	static struct bench_peer peers[MAX_PEERS + 1];
	static char *list;
	const char *text = getenv("BENCH_PEERS");
	size_t count = 0;

	if (list || !text)
		return peers;
	list = strdup(text);
	for (char *item = strtok(list, " "); item; item = strtok(NULL, " ")) {
		peers[count].name = strsep(&item, "=");
		peers[count].path = item;
		if (!item || ++count > MAX_PEERS)
			errx(1, "BENCH_PEERS takes up to %d of NAME=PATH",
			     MAX_PEERS);
	}
	return peers;
}

double bench_figure_of(const char *command)
{
	FILE *output = popen(command, "r");
	char line[64];

	if (!output || !fgets(line, sizeof(line), output) || pclose(output))
		errx(1, "%s failed", command);
	return strtod(line, NULL);
}

void bench_report(const char *measure, const char *workload, const char *who,
		  const char *unit, double value)
{
	printf("%s\t%s\t%s\t%s\t%.6g\n", measure, workload, who, unit, value);
	fflush(stdout);
}

void bench_compare(const char *measure, const char *workload, const char *unit,
		   const struct bench_case *cases, size_t count)
{
	if (!bench_wanted(measure, workload))
		return;
	for (size_t i = 0; i < count; i++)
		cases[i].run(cases[i].input);
	for (unsigned int repeat = 0; repeat < bench_repeats(); repeat++)
		for (size_t i = 0; i < count; i++)
			bench_report(measure, workload, cases[i].who, unit,
				     cases[i].run(cases[i].input));
}
