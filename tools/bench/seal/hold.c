// SPDX-License-Identifier: MIT
/* What it costs to hold a process in memory, and then to fork it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mark.h>

#include "bench.h"

struct size {
	const char *name;
	size_t bytes;
};

static double ms_since(uint64_t start)
{
	return (double)(bench_now_ns() - start) / 1e6;
}

static void await_success(void)
{
	int status;

	if (wait(&status) < 0 || status)
		exit(1);
}

static void measure(const struct size *size, bool sealing)
{
	const char *who = sealing ? "mark_seal" : "mlockall";
	char *data = mark_alloc(mark_default_pool(), size->bytes);
	double hold, forked, rewritten;
	uint64_t start;

	memset(data, 1, size->bytes / 2);
	start = bench_now_ns();
	if (sealing ? mark_seal(0) : mlockall(MCL_CURRENT | MCL_FUTURE))
		exit(1);
	hold = ms_since(start);

	start = bench_now_ns();
	if (!fork())
		_exit(0);
	forked = ms_since(start);
	await_success();

	start = bench_now_ns();
	for (size_t at = 0; at < size->bytes; at += getpagesize())
		((volatile char *)data)[at] = 2;
	rewritten = ms_since(start);
	bench_report("hold", size->name, who, "ms", hold);
	bench_report("fork", size->name, who, "ms", forked);
	bench_report("rewrite", size->name, who, "ms", rewritten);
}

static void fork_with_pool(const char *who, size_t eighths)
{
	const size_t bytes = 160 << 20;
	struct mark_heap *heap = mark_heap_create("pool", bytes, MARK_HEAP_FAT);
	uint64_t start;

	if (!heap)
		exit(1);
	for (size_t used = 0; used < bytes / 8 * eighths; used += 4096)
		if (!mark_try_alloc(heap, 4096))
			break;
	if (mark_seal(0))
		exit(1);
	start = bench_now_ns();
	if (!fork())
		_exit(0);
	bench_report("unused", "160M", who, "ms", ms_since(start));
	await_success();
}

int main(void)
{
	static const struct size sizes[] = { { "16M", 16 << 20 },
					     { "160M", 160 << 20 } };

	/* Not every kernel has huge pages: PREEMPT_RT has none. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* The guest's clock counts instructions, so one repeat says it all. */
	for (size_t at = 0; at < 2 * BENCH_COUNT(sizes); at++) {
		if (!fork()) {
			measure(&sizes[at / 2], at % 2);
			exit(0);
		}
		await_success();
	}
	for (int full = 0; full < 2; full++) {
		if (!fork()) {
			fork_with_pool(full ? "full" : "an eighth",
				       full ? 8 : 1);
			exit(0);
		}
		await_success();
	}
	return 0;
}
