// SPDX-License-Identifier: MIT
/* Plans: the calls that a workload makes, worked out before any is timed. */
#include "plan.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

#define MAX_SLOTS (4 << 20)

struct shape {
	const char *name;
	void (*make)(const struct shape *shape, size_t length);
	size_t live;
	size_t (*size)(size_t least, size_t most);
	size_t least;
	size_t most;
};

static struct plan plan;
static uint32_t *held;
static size_t live_bytes;

void *map_memory(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", bytes);
	return memory;
}

static size_t uniform(size_t least, size_t most)
{
	return least + lrand48() % (most - least + 1);
}

size_t log_uniform(size_t least, size_t most)
{
	return least * pow((double)most / least, drand48());
}

/* Makes @slot hold @bytes; 0 frees it. */
static void set(size_t slot, size_t bytes)
{
	enum call_kind kind = held[slot] ? CALL_REALLOC : CALL_ALLOC;

	if (!bytes && !held[slot])
		return;
	plan.calls[plan.count++] =
		(struct call){ bytes ? kind : CALL_FREE, slot, bytes };
	live_bytes += bytes - held[slot];
	held[slot] = bytes;
	if (live_bytes > plan.peak_bytes)
		plan.peak_bytes = live_bytes;
	if (slot >= plan.slots)
		plan.slots = slot + 1;
}

static void fill(const struct shape *shape)
{
	for (size_t slot = 0; slot < shape->live; slot++)
		if (!held[slot])
			set(slot, shape->size(shape->least, shape->most));
}

static void replace(const struct shape *shape, size_t length)
{
	for (fill(shape); plan.count < length;) {
		size_t slot = uniform(0, shape->live - 1);

		set(slot, 0);
		set(slot, shape->size(shape->least, shape->most));
	}
}

static void resize(const struct shape *shape, size_t length)
{
	for (fill(shape); plan.count < length;)
		set(uniform(0, shape->live - 1),
		    shape->size(shape->least, shape->most));
}

static void lifo(const struct shape *shape, size_t length)
{
	while (plan.count < length) {
		fill(shape);
		for (size_t slot = shape->live; slot--;)
			set(slot, 0);
	}
}

static void fifo(const struct shape *shape, size_t length)
{
	while (plan.count < length) {
		fill(shape);
		for (size_t slot = 0; slot < shape->live; slot++)
			set(slot, 0);
	}
}

/* Buffers that are appended to in turn, and dropped at the largest size. */
static void grow(const struct shape *shape, size_t length)
{
	while (plan.count < length) {
		size_t slot = uniform(0, shape->live - 1);
		size_t bytes = held[slot] + shape->size(1, shape->least);

		set(slot, bytes < shape->most ? bytes : 0);
	}
}

/* Drains and refills with ever other sizes: no cache is ever right. */
static void shift(const struct shape *shape, size_t length)
{
	struct shape phase = *shape;

	while (plan.count < length) {
		phase.most = log_uniform(2 * shape->least, shape->most);
		fill(&phase);
		for (size_t i = 0; i < 2 * shape->live; i++)
			set(uniform(0, shape->live - 1), 0);
	}
}

static const struct shape shapes[] = {
	{ "small", replace, 4096, uniform, 8, 512 },
	{ "small-2M", replace, 8192, uniform, 8, 512 },
	{ "few", replace, 32, uniform, 8, 512 },
	{ "wide", replace, 1024, log_uniform, 16, 64 * KiB },
	{ "nearly-full", replace, 2048, log_uniform, 16, 16 * KiB },
	{ "large", replace, 64, log_uniform, 64 * KiB, 4 * MiB },
	{ "lifo", lifo, 1000, uniform, 8, 512 },
	{ "fifo", fifo, 1000, uniform, 8, 512 },
	{ "realloc", resize, 1024, log_uniform, 16, 2 * KiB },
	{ "growing", grow, 16, uniform, 256, 256 * KiB },
	{ "shifting", shift, 1000, log_uniform, 16, 32 * KiB },
};

static void load_trace(const char *name)
{
	const struct call *calls;
	struct stat status;
	char path[4096];
	size_t count;
	int fd;

	snprintf(path, sizeof(path), "%s/bench/%s.trace", getenv("O"), name);
	fd = open(path, O_RDONLY);
	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", path);
	calls = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (calls == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	count = status.st_size / sizeof(*calls);
	plan.calls = map_memory(2 * status.st_size);
	for (size_t i = 0; i < count; i++) {
		if (calls[i].slot >= MAX_SLOTS)
			errx(1, "%s holds too many blocks", path);
		set(calls[i].slot, calls[i].bytes);
	}
}

struct plan plan_for(const char *workload, size_t length)
{
	const struct shape *shape = shapes;

	srand48(1);
	plan = (struct plan){};
	held = map_memory(MAX_SLOTS * sizeof(*held));
	while (shape < shapes + BENCH_COUNT(shapes) &&
	       strcmp(shape->name, workload))
		shape++;
	if (shape < shapes + BENCH_COUNT(shapes)) {
		plan.calls = map_memory((length + 4 * shape->live) *
					sizeof(struct call));
		shape->make(shape, length);
	} else {
		load_trace(workload);
	}
	for (size_t slot = 0; slot < plan.slots; slot++)
		set(slot, 0);
	munmap(held, MAX_SLOTS * sizeof(*held));
	return plan;
}
