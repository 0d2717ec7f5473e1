/* SPDX-License-Identifier: MIT */
/*
 * What markctl and libmark-run share. The two are built together, so none of
 * this is a stable interface.
 *
 * A run has one board, with the plan and a queue of requests. Each program that
 * is checked has a record, which its forked children share with it. Both are
 * files in memory, so a process needs only open(), mmap() and futex() to take
 * part, whatever its namespaces, its credentials and its seccomp filter. The
 * program can scribble on both, so markctl takes no index or length on trust.
 */
#ifndef MARK_RUN_PROTOCOL_H
#define MARK_RUN_PROTOCOL_H

#include "run/board.h"
#include "run/entries.h"
#include "run/record.h"

#define RUN_LIBRARY "libmark-run.so"

/* Paths to the board, with colons between. A record's is that and ".IMAGE". */
#define RUN_ENV_BOARD "MARK_RUN"
#define RUN_DIRECTORY_PREFIX "markctl-"

/*
 * The time in the slots. It is CLOCK_MONOTONIC_COARSE, which is never ahead of
 * the module's clock, and which no machine needs a system call to read.
 */
uint64_t run_now_ns(void);

/* A program can replace libc's clock, or have a time namespace. */
extern struct run_clock {
	typeof(clock_gettime) *read;
	_Atomic int64_t offset_ns; /* to the time outside any namespace */
} run_clock;

/* A bit for each line of @patterns that @name matches. */
uint64_t run_name_matches(const char *patterns, const char *name);

/* Where exec would find @file; along PATH too, if @search. Needs no malloc. */
void run_locate(const char *file, bool search, char path[PATH_MAX]);

#endif /* MARK_RUN_PROTOCOL_H */
