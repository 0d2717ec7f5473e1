// SPDX-License-Identifier: MIT
/* A latest value, beside a copy under a mutex that inherits priority. */
#include <mark.h>
#include <pthread.h>
#include <string.h>

#include "bench.h"
#include "contestants.h"

#define ROUNDS 100000
#define VALUE_MAX 256

static const struct workload {
	const char *name;
	size_t size;
	bool writes;
} workloads[] = {
	{ "write and read, 16 B", 16, true },
	{ "write and read, 256 B", VALUE_MAX, true },
	{ "read alone, 16 B", 16, false },
};

static pthread_mutex_t mutex;
static char shared[VALUE_MAX], value[VALUE_MAX];

static double with_latest(const void *input)
{
	const struct workload work = *(const struct workload *)input;
	struct mark_latest *latest =
		mark_latest_create(mark_external_pool(), work.size);
	uint64_t began = bench_now_ns(), ended;

	for (int i = 0; i < ROUNDS; i++) {
		if (work.writes)
			mark_latest_write(latest, value);
		mark_latest_read(latest, value);
	}
	ended = bench_now_ns();
	mark_latest_destroy(latest);
	return (double)(ended - began) / ROUNDS;
}

/* A program knows its value's size, so the peer's copy is inline. */
MARK_INLINE void copy_locked(char *to, const char *from, size_t size)
{
	pthread_mutex_lock(&mutex);
	if (size == VALUE_MAX)
		memcpy(to, from, VALUE_MAX);
	else
		memcpy(to, from, 16);
	pthread_mutex_unlock(&mutex);
}

static double with_mutex(const void *input)
{
	const struct workload work = *(const struct workload *)input;
	uint64_t began = bench_now_ns();

	for (int i = 0; i < ROUNDS; i++) {
		if (work.writes)
			copy_locked(shared, value, work.size);
		copy_locked(value, shared, work.size);
	}
	return (double)(bench_now_ns() - began) / ROUNDS;
}

void bench_latest(bool counts)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutex, &attr);
	for (size_t i = 0; i < BENCH_COUNT(workloads); i++) {
		const struct bench_case cases[] = {
			{ "markpool", with_latest, &workloads[i] },
			{ "mutex", with_mutex, &workloads[i] },
		};

		bench_compare(counts ? "latest-count" : "latest",
			      workloads[i].name, counts ? "instructions" : "ns",
			      cases, BENCH_COUNT(cases));
	}
}
