// SPDX-License-Identifier: MIT
/* The allocators' suite: which entrants meet on which workloads. */
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "entrant.h"
#include "worker.h"

#define ONE_THREAD                                                            \
	"small wide lifo fifo realloc sqlite3 jq lua growing large shifting " \
	"nearly-full"
#define THREADS "two-threads handover short-threads"
#define PROGRAMS "sqlite3 jq lua"
#define SCALES \
	"4M-fresh 4M-fragmented 128M-fresh 128M-fragmented 4G-fresh 4G-fragmented"

#define PATTERNS \
	"random-frees survivors other-thread aligned calloc nearly-full full realloc large new-thread thread-exit"
#define CYCLE "$O/bench/heap-cycle"
#define CROWD "$O/bench/heap-crowd"

#define HEAPS (SLIM | SLIM_SHARED | FAT | FAT_SHARED)
#define OUR_MALLOCS (OUR_MALLOC | OUR_SIZED_MALLOC)

/* A call counts with its best time in so many identical processes. */
#define TWINS 5

/* Ours, then a peer's: @compare runs them all on one workload. */
struct contest {
	const char *measure;
	const char *workloads;
	unsigned int groups;
	void (*compare)(const struct contest *contest, const char *workload);
	const char *job;
	const char *unit;
};

static struct entrant entrants[MAX_ENTRANTS];
static size_t count;

static double ask(const void *worker)
{
	double figure;

	worker_ask(worker, &figure, 1);
	return figure;
}

static void repeat(const struct contest *contest, const char *workload)
{
	struct bench_case cases[MAX_ENTRANTS];
	struct worker workers[MAX_ENTRANTS];
	size_t able = 0;

	for (size_t i = 0; i < count; i++) {
		workers[i] = worker_start(&entrants[i], contest->job, workload);
		if (!isnan(ask(&workers[i])) && !isnan(ask(&workers[i])))
			cases[able++] = (struct bench_case){ entrants[i].who,
							     ask, &workers[i] };
	}
	bench_compare(contest->measure, workload, contest->unit, cases, able);
	for (size_t i = 0; i < count; i++)
		worker_stop(&workers[i]);
}

/* For figures that have no noise. */
static void once(const struct contest *contest, const char *workload)
{
	for (size_t i = 0; i < count; i++) {
		struct worker worker =
			worker_start(&entrants[i], contest->job, workload);
		double figure = ask(&worker);

		if (!isnan(figure))
			bench_report(contest->measure, workload,
				     entrants[i].who, contest->unit, figure);
		worker_stop(&worker);
	}
}

static void count_calls(const struct contest *contest, const char *workload)
{
	for (size_t i = 0; i < count; i++) {
		FILE *script = popen(format("tools/bench/heap/steps '%s' %s",
					    entrants[i].subject, workload),
				     "r");
		char line[32];

		if (!script || !fgets(line, sizeof(line), script) ||
		    pclose(script))
			errx(1, "cannot count the steps of %s",
			     entrants[i].who);
		bench_report(contest->measure, workload, entrants[i].who,
			     contest->unit, strtod(line, NULL));
	}
}

static const char *current_workload;

/* Runs @run on each entrant, in turn and repeatedly. */
static void compare_by(const struct contest *contest, const char *workload,
		       double (*run)(const void *entrant))
{
	struct bench_case cases[MAX_ENTRANTS];

	current_workload = workload;
	for (size_t i = 0; i < count; i++)
		cases[i] = (struct bench_case){ entrants[i].who, run,
						&entrants[i] };
	bench_compare(contest->measure, workload, contest->unit, cases, count);
}

/* A contest's job may be a command that prints the figure for a workload. */
static char *command_for(const char *job, const struct entrant *entrant,
			 const char *workload)
{
	return format("%s %s %s %s", entrant->prefix, job, workload,
		      entrant->group == PEER_POOLS ? entrant->subject : "");
}

static void report_once(const struct contest *contest, const char *workload,
			const char *place)
{
	for (size_t i = 0; i < count; i++) {
		double figure = bench_figure_of(format(
			"%s %s", place,
			command_for(contest->job, &entrants[i], workload)));

		if (!isnan(figure))
			bench_report(contest->measure, workload,
				     entrants[i].who, contest->unit, figure);
	}
}

static void command_once(const struct contest *contest, const char *workload)
{
	report_once(contest, workload, "");
}

static void command_in_guest(const struct contest *contest,
			     const char *workload)
{
	report_once(contest, workload, "</dev/null tools/vm --icount --");
}

static double run_command(const void *command)
{
	return bench_figure_of(command);
}

static void commands(const struct contest *contest, const char *workload)
{
	struct bench_case cases[MAX_ENTRANTS];

	for (size_t i = 0; i < count; i++)
		cases[i] = (struct bench_case){
			entrants[i].who, run_command,
			command_for(contest->job, &entrants[i], workload)
		};
	bench_compare(contest->measure, workload, contest->unit, cases, count);
}

static double slowest_call(const void *entrant)
{
	static double best[TIMED_CALLS], figures[TIMED_CALLS];
	double slowest = 0;

	for (int twin = 0; twin < TWINS; twin++) {
		struct worker worker =
			worker_start(entrant, "each-call", current_workload);

		worker_ask(&worker, figures, TIMED_CALLS);
		worker_stop(&worker);
		for (size_t i = 0; i < TIMED_CALLS; i++)
			best[i] = twin ? fmin(best[i], figures[i]) : figures[i];
	}
	for (size_t i = 0; i < TIMED_CALLS; i++)
		slowest = fmax(slowest, best[i]);
	return slowest;
}

static void slowest(const struct contest *contest, const char *workload)
{
	compare_by(contest, workload, slowest_call);
}

static double run_program(const char *prefix, const char *name,
			  const char *redirection)
{
	char *command = format("tools/bench/heap/program %s %s %s", name,
			       prefix, redirection);
	uint64_t start = bench_now_ns();

	if (system(command))
		errx(1, "failed: %s", command);
	return (bench_now_ns() - start) / 1e6;
}

static double time_program(const void *input)
{
	const struct entrant *entrant = input;

	return run_program(entrant->prefix, current_workload, "2>/dev/null");
}

static void programs(const struct contest *contest, const char *workload)
{
	compare_by(contest, workload, time_program);
}

static double peak_resident(const void *input)
{
	const struct entrant *entrant = input;
	struct rusage usage;
	pid_t child = fork();
	int status;

	if (!child) {
		run_program(entrant->prefix, current_workload, "");
		_exit(0);
	}
	if (wait4(child, &status, 0, &usage) != child || status)
		errx(1, "cannot run %s", current_workload);
	return usage.ru_maxrss / 1024.0;
}

static void resident(const struct contest *contest, const char *workload)
{
	compare_by(contest, workload, peak_resident);
}

/* Records the trace of a real program, once in a run. */
static void need_trace(const char *name)
{
	static const char *recorded = "";

	if (!strstr(PROGRAMS, name) || strstr(recorded, name))
		return;
	run_program("env LD_PRELOAD=$O/bench/heap-record.so", name,
		    format("9>$O/bench/%s.trace", name));
	recorded = format("%s %s", recorded, name);
}

static const struct contest contests[] = {
	{ "worst", PATTERNS, OUR_COUNTED_MALLOCS | PEER_MALLOCS, command_once,
	  "tools/bench/heap/worst", "instructions" },
	{ "worst", "refused overflow outgrow reclaim one-held mallinfo2",
	  OUR_COUNTED_MALLOCS, command_once, "tools/bench/heap/worst",
	  "instructions" },
	{ "cycle", "sleeps-1 sleeps-2 syscalls-1 syscalls-2",
	  OUR_SIZED_MALLOC | PEER_MALLOCS, command_once, CYCLE, "count" },
	{ "cycle", "slowest-1", OUR_SIZED_MALLOC | PEER_MALLOCS | PEER_POOLS,
	  command_in_guest, CYCLE, "us" },
	{ "crowd", "1000-threads 64-large 5-to-25M", OUR_MALLOC | PEER_MALLOCS,
	  commands, CROWD, "s" },
	{ "burst", "burst-large burst-small", OUR_MALLOC | PEER_MALLOCS,
	  command_once, CROWD, "MiB" },
	{ "scope", "before after", OUR_MALLOC, commands, CROWD, "ns" },
	{ "resident", PROGRAMS, OUR_MALLOC | PEER_MALLOCS, resident, NULL,
	  "MiB" },
	{ "pool", ONE_THREAD, HEAPS | OUR_SIZED_MALLOC | PEER_POOLS, repeat,
	  "time", "ns" },
	{ "inline", ONE_THREAD, FAT | FAT_SHARED | PEER_MALLOCS, repeat, "time",
	  "ns" },
	{ "new", "batch scattered", FAT | FAT_SHARED | PEER_MALLOCS, repeat,
	  "nodes", "ns" },
	{ "preload", ONE_THREAD " containers " THREADS,
	  OUR_MALLOCS | PEER_MALLOCS, repeat, "time", "ns" },
	{ "slowest", "tuned shipped", OUR_MALLOCS | PEER_MALLOCS, slowest, NULL,
	  "ns" },
	{ "instructions", "16M 1G", SLIM | PEER_POOLS, count_calls, NULL,
	  "instructions" },
	{ "memory", "small small-2M wide " PROGRAMS, SLIM | FAT | PEER_POOLS,
	  once, "memory", "ratio" },
	{ "scale", SCALES, SLIM | FAT, repeat, "scale", "ns" },
	{ "program", PROGRAMS " true", MARKCTL | PEER_MALLOCS, programs, NULL,
	  "ms" },
};

int main(void)
{
	setenv("O", "build", false);
	for (size_t i = 0; i < BENCH_COUNT(contests); i++) {
		const struct contest *contest = &contests[i];
		char *list = strdupa(contest->workloads);

		for (const char *name; (name = strsep(&list, " "));) {
			if (!bench_wanted(contest->measure, name))
				continue;
			count = entrants_in(contest->groups, entrants);
			need_trace(name);
			contest->compare(contest, name);
		}
	}
	return 0;
}
