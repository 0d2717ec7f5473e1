// SPDX-License-Identifier: MIT
/*
 * markctl-commands files|module MARKCTL: how long each command takes, start to
 * exit, on files or on the processes that the module knows.
 */
#include <err.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <mark.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "inputs.h"

#define POOLS 4

static const char *const event_formats[] = { "text", "json", "folded", "pprof",
					     "svg",  "html", NULL };
static const char *const late_formats[] = { "text",  "json", "folded", "pprof",
					    "svg",   "html", "junit",  "sarif",
					    "allow", NULL };
static const char *const cycle_formats[] = { "text",  "json",  "trace", "html",
					     "junit", "sarif", NULL };
static const char *markctl;

static uint64_t (*now_ns)(void) = bench_now_ns;

/* In the guest, waiting for the host's files would drown all else. */
static uint64_t children_cpu_ns(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000ULL +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000ULL;
}

static double time_ms(const char *const *arguments)
{
	uint64_t start = now_ns();
	int status;

	if (!g_spawn_sync(NULL, (char **)arguments, NULL,
			  G_SPAWN_STDOUT_TO_DEV_NULL |
				  G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			  NULL, NULL, NULL, NULL, &status, NULL) ||
	    status)
		errx(1, "markctl %s failed", arguments[1]);
	return (double)(now_ns() - start) / 1e6;
}

/* A long case is steady, and repeating it would hold up the other suites. */
static void measure(const char *name, const char *workload, const char *who,
		    const char *const *arguments)
{
	double spent = 0;

	for (unsigned int i = 0; i < bench_repeats() && spent < 1000; i++) {
		double ms = time_ms(arguments);

		bench_report(name, workload, who, "ms", ms);
		spent += ms;
	}
}

static void show_each_format(const char *name, const char *size,
			     const char *directory, const char *file,
			     const char *const *formats)
{
	g_autofree char *path = g_build_filename(directory, file, NULL);

	for (size_t i = 0; formats[i]; i++)
		measure(name, formats[i], size,
			(const char *[]){ markctl, "show", path, "--format",
					  formats[i], NULL });
	g_remove(path);
}

/* With the baseline of the same run, which has an entry for each of its sites. */
static void judge_again(const char *size, const char *directory)
{
	g_autofree char *run = g_build_filename(directory, "run", NULL);
	g_autofree char *path = g_build_filename(directory, "allow", NULL);
	g_autofree char *baseline = NULL;

	if (!g_spawn_sync(NULL,
			  (char **)(const char *[]){ markctl, "show", run,
						     "--format", "allow",
						     NULL },
			  NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
			  &baseline, NULL, NULL, NULL) ||
	    !g_file_set_contents(path, baseline, -1, NULL))
		errx(1, "cannot write a baseline");
	measure("show-late", "text --allow", size,
		(const char *[]){ markctl, "show", run, "--allow", path,
				  NULL });
	g_remove(path);
}

static void time_files(void)
{
	static const struct {
		const char *name;
		uint32_t count;
	} samples[] = { { "thousand", 1000 },
			{ "million", 1000000 },
			{ "ten-million", 10000000 } },
	  late[] = { { "twenty", 20 },
		     { "thousand", 1000 },
		     { "ten-thousand", 10000 } },
	  loops[] = { { "one", 1 }, { "ten", 10 } };
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);

	for (size_t i = 0; i < BENCH_COUNT(samples); i++) {
		if (!bench_wanted("show", samples[i].name))
			continue;
		write_profiled(directory, samples[i].count);
		show_each_format("show-run", samples[i].name, directory, "run",
				 event_formats);
		show_each_format("show-profile", samples[i].name, directory,
				 "profile", event_formats);
	}
	for (size_t i = 0; i < BENCH_COUNT(late); i++) {
		if (!bench_wanted("show-late", late[i].name))
			continue;
		write_late(directory, late[i].count);
		judge_again(late[i].name, directory);
		show_each_format("show-late", late[i].name, directory, "run",
				 late_formats);
	}
	for (size_t i = 0; i < BENCH_COUNT(loops); i++) {
		if (!bench_wanted("show-cycles", loops[i].name))
			continue;
		write_overruns(directory, loops[i].count);
		show_each_format("show-cycles", loops[i].name, directory, "run",
				 cycle_formats);
	}
	g_rmdir(directory);
}

/* Returns once the child has its pools. It lasts until this process ends. */
static pid_t start_holder(const int life[2])
{
	int ready[2];
	char byte = 0;
	pid_t pid;

	pid = pipe(ready) ? -1 : fork();
	if (pid < 0)
		err(1, "cannot start a process");
	if (!pid) {
		close(life[1]);
		for (int i = 0; i < POOLS; i++)
			if (!mark_arena_create("bench", 4096, MARK_POOL_PINNED))
				errx(1, "%s", mark_last_error());
		_exit(write(ready[1], &byte, 1) != 1 ||
		      read(life[0], &byte, 1));
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 1)
		errx(1, "a process made no pools");
	close(ready[0]);
	return pid;
}

static void time_module(void)
{
	static const struct {
		const char *name;
		int count;
	} sizes[] = { { "one", 1 }, { "hundred", 100 } };
	int life[2], started = 0;
	char pid[16];

	now_ns = children_cpu_ns;
	if (pipe(life))
		err(1, "pipe");
	for (size_t i = 0; i < BENCH_COUNT(sizes); i++) {
		const char *size = sizes[i].name;

		if (!bench_wanted("module", size))
			continue;
		for (; started < sizes[i].count; started++)
			snprintf(pid, sizeof(pid), "%d", start_holder(life));
		measure("module", "stat", size,
			(const char *[]){ markctl, "stat", NULL });
		measure("module", "stat PID", size,
			(const char *[]){ markctl, "stat", pid, NULL });
		measure("module", "show PID", size,
			(const char *[]){ markctl, "show", pid, "--format",
					  "json", NULL });
		measure("module", "check", size,
			(const char *[]){ markctl, "check", NULL });
	}
	close(life[1]);
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: markctl-commands files|module MARKCTL");
	markctl = argv[2];
	if (g_str_equal(argv[1], "module"))
		time_module();
	else
		time_files();
	return 0;
}
