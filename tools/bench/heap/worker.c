// SPDX-License-Identifier: MIT
/*
 * One allocator in a process of its own: heap-worker SUBJECT JOB WORKLOAD.
 * For each byte of input it does one repeat, and writes the figure as a double.
 */
#include "worker.h"

#include <err.h>
#include <malloc.h>
#include <mark/units.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"
#include "subject.h"

#define CALLS 500000
#define NODES 1000

struct node {
	struct node *next;
	double value[5];
};

static struct subject subject;
static const char *workload;
static struct plan plan;
static uint32_t **slots;

static bool is(const char *name)
{
	return !strcmp(workload, name);
}

static void load_plan(const char *name, size_t length)
{
	plan = plan_for(name, length);
	slots = memset(map_memory(plan.slots * sizeof(*slots)), 0,
		       plan.slots * sizeof(*slots));
}

static size_t size_in(const char *text)
{
	size_t bytes;

	if (mark_parse_size(text, &bytes))
		errx(1, "%s", mark_last_error());
	return bytes;
}

static void answer(double figure)
{
	if (write(STDOUT_FILENO, &figure, sizeof(figure)) < 0)
		err(1, "write");
}

static double time_plan(void)
{
	uint64_t start = bench_now_ns();

	if (!subject_replay(&subject, &plan, plan.count, slots))
		return NAN;
	return (double)(bench_now_ns() - start) / plan.count;
}

static double job_time(bool first)
{
	if (is("two-threads"))
		return time_two_threads(&subject);
	if (is("handover"))
		return time_handover(&subject);
	if (is("short-threads"))
		return time_short_threads(&subject);
	if (is("containers"))
		return time_containers();
	if (first) {
		load_plan(workload, is("large") ? CALLS / 25 : CALLS);
		subject_start_resident(&subject,
				       is("nearly-full") ?
					       plan.peak_bytes * 3 / 2 :
					       plan.peak_bytes * 3 + 32 * MiB);
	}
	return time_plan();
}

MARK_INLINE struct node *new_node(enum interface by, struct mark_heap *heap)
{
	struct node *node = by == BY_HEAP ? mark_new(heap, struct node) :
					    malloc(sizeof(*node));

	node->next = NULL;
	return node;
}

MARK_INLINE void delete_node(enum interface by, struct mark_heap *heap,
			     struct node *node)
{
	if (by == BY_HEAP)
		mark_delete(heap, node);
	else
		free(node);
}

/* Deletes @batch nodes, a stride apart, and then makes them anew. */
MARK_INLINE double time_nodes(enum interface by, struct mark_heap *heap,
			      size_t batch, size_t stride)
{
	static struct node *nodes[1024];
	uint64_t start;

	for (size_t i = 0; i < BENCH_COUNT(nodes); i++)
		nodes[i] = new_node(by, heap);
	start = bench_now_ns();
	for (size_t at = 0; at < CALLS; at += batch) {
		for (size_t i = at; i < at + batch; i++)
			delete_node(by, heap, nodes[i * stride % 1024]);
		for (size_t i = at; i < at + batch; i++)
			nodes[i * stride % 1024] = new_node(by, heap);
	}
	start = bench_now_ns() - start;
	for (size_t i = 0; i < BENCH_COUNT(nodes); i++)
		delete_node(by, heap, nodes[i]);
	return start / (2.0 * CALLS);
}

static double job_nodes(bool first)
{
	if (first)
		subject_start_resident(&subject, 16 * MiB);
	if (is("batch"))
		return SPECIALISE(&subject, time_nodes, subject.pool, NODES, 1);
	return SPECIALISE(&subject, time_nodes, subject.pool, 1, 389);
}

/* Uses @count blocks once, so that their memory is touched and stays. */
static void use_once(size_t count)
{
	static void *blocks[2048];

	for (size_t i = 0; i < count; i++) {
		size_t bytes = log_uniform(16, 64 * KiB);

		blocks[i] = memset(subject_alloc(subject.interface, &subject,
						 bytes),
				   1, bytes);
	}
	while (count--)
		subject_free(subject.interface, &subject, blocks[count]);
}

/* What a careful author does before the real-time work starts. */
static void tune(void)
{
	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_MMAP_MAX, 0);
	use_once(2048);
	/* An ordinary user may not, and then the pages are only touched. */
	mlockall(MCL_CURRENT | MCL_ONFAULT);
}

static double job_each_call(bool first __attribute__((unused)))
{
	static double figures[TIMED_CALLS];

	load_plan("wide", TIMED_CALLS);
	subject_start_resident(&subject, 48 * MiB);
	if (is("tuned"))
		tune();
	memset(figures, 1, sizeof(figures));
	/* A malloc has had its first call before main(). */
	use_once(1);
	for (size_t i = 0; i < TIMED_CALLS; i++) {
		struct call call = plan.calls[i];
		uint64_t start = bench_now_ns();

		subject_call(subject.interface, &subject, call, slots);
		figures[i] = bench_now_ns() - start;
	}
	if (write(STDOUT_FILENO, figures, sizeof(figures)) < 0)
		err(1, "write");
	exit(0);
}

static double job_memory(bool first __attribute__((unused)))
{
	size_t fails, serves;
	void *buffer;

	load_plan(workload, CALLS);
	fails = plan.peak_bytes;
	serves = 4 * fails;
	buffer = map_memory(serves);
	while (serves - fails > fails / 256) {
		size_t size = (fails + serves) / 2 & -64;

		if (subject_start(&subject, buffer, size) &&
		    subject_replay(&subject, &plan, plan.count, slots))
			serves = size;
		else
			fails = size;
	}
	return (double)serves / plan.peak_bytes;
}

/* Fills the pool with blocks of all sizes, then frees two in three. */
static void fragment(size_t size)
{
	size_t most = size / 32 < MiB ? size / 32 : MiB, count = 0;
	void **blocks = map_memory(size / 2);

	while ((blocks[count] = subject_alloc(subject.interface, &subject,
					      log_uniform(16, most))))
		count++;
	while (count--)
		if (count % 3)
			subject_free(subject.interface, &subject,
				     blocks[count]);
}

/* The workload is the pool's size, then "-fresh" or "-fragmented". */
static double job_scale(bool first)
{
	size_t size = size_in(strndupa(workload, strcspn(workload, "-")));

	if (first) {
		load_plan("few", CALLS / 2);
		if (!subject_start(&subject, map_memory(size), size))
			return NAN;
		if (strstr(workload, "fragmented"))
			fragment(size);
	}
	return time_plan();
}

static double job_steps(bool first __attribute__((unused)))
{
	make_counted_calls(&subject, size_in(workload));
	return 0;
}

static const struct {
	const char *name;
	double (*repeat)(bool first);
} jobs[] = {
	{ "time", job_time },		{ "nodes", job_nodes },
	{ "each-call", job_each_call }, { "memory", job_memory },
	{ "scale", job_scale },		{ "steps", job_steps },
};

int main(int argc, char **argv)
{
	double figure = 0;
	size_t job = 0;
	char byte;

	while (argc == 4 && job < BENCH_COUNT(jobs) &&
	       strcmp(jobs[job].name, argv[2]))
		job++;
	if (argc != 4 || job == BENCH_COUNT(jobs))
		errx(2, "usage: heap-worker SUBJECT JOB WORKLOAD");
	subject = subject_named(argv[1]);
	workload = argv[3];
	for (bool first = true; read(STDIN_FILENO, &byte, 1) == 1;
	     first = false) {
		if (!isnan(figure))
			figure = jobs[job].repeat(first);
		answer(figure);
	}
	return 0;
}
