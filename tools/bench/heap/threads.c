// SPDX-License-Identifier: MIT
/* The workloads that have several threads. */
#include <err.h>
#include <pthread.h>

#include "bench.h"
#include "subject.h"
#include "worker.h"

#define BATCH 256
#define BATCHES 2048
#define RING 16
#define SHORT_THREADS 100

static struct plan plan;

static struct {
	void *blocks[RING][BATCH];
	size_t produced __attribute__((aligned(128)));
	size_t consumed __attribute__((aligned(128)));
} ring;

static void prepare(struct subject *subject, const char *name, size_t length)
{
	if (plan.count)
		return;
	plan = plan_for(name, length);
	subject_start_resident(subject, 64 * MiB);
}

static uint64_t time_pair(void *(*one)(void *), void *(*other)(void *),
			  struct subject *subject)
{
	uint64_t start = bench_now_ns();
	pthread_t threads[2];

	if (pthread_create(&threads[0], NULL, one, subject) ||
	    pthread_create(&threads[1], NULL, other, subject))
		errx(1, "cannot start a thread");
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return bench_now_ns() - start;
}

static void *replay(void *subject)
{
	uint32_t *slots[plan.slots];

	if (!subject_replay(subject, &plan, plan.count, slots))
		errx(1, "the pool is full");
	return NULL;
}

double time_two_threads(struct subject *subject)
{
	prepare(subject, "small", 2000000);
	return (double)time_pair(replay, replay, subject) / plan.count;
}

double time_short_threads(struct subject *subject)
{
	uint64_t ns = 0;

	prepare(subject, "few", 1000);
	for (int i = 0; i < SHORT_THREADS / 2; i++)
		ns += time_pair(replay, replay, subject);
	return (double)ns / SHORT_THREADS / plan.count;
}

MARK_INLINE void *produce(enum interface by, struct subject subject)
{
	for (size_t n = 0; n < BATCHES; n++) {
		while (n - __atomic_load_n(&ring.consumed, __ATOMIC_ACQUIRE) ==
		       RING)
			sched_yield();
		for (size_t i = 0; i < BATCH; i++) {
			char *block = subject_alloc(by, &subject,
						    16 + (n + i) * 40 % 240);

			*block = 1;
			ring.blocks[n % RING][i] = block;
		}
		__atomic_store_n(&ring.produced, n + 1, __ATOMIC_RELEASE);
	}
	return NULL;
}

MARK_INLINE void *consume(enum interface by, struct subject subject)
{
	for (size_t n = 0; n < BATCHES; n++) {
		while (__atomic_load_n(&ring.produced, __ATOMIC_ACQUIRE) == n)
			sched_yield();
		for (size_t i = 0; i < BATCH; i++)
			subject_free(by, &subject, ring.blocks[n % RING][i]);
		__atomic_store_n(&ring.consumed, n + 1, __ATOMIC_RELEASE);
	}
	return NULL;
}

static void *producer(void *argument)
{
	const struct subject *subject = argument;

	return SPECIALISE(subject, produce, *subject);
}

static void *consumer(void *argument)
{
	const struct subject *subject = argument;

	return SPECIALISE(subject, consume, *subject);
}

double time_handover(struct subject *subject)
{
	prepare(subject, "few", 0);
	ring.produced = 0;
	ring.consumed = 0;
	return (double)time_pair(producer, consumer, subject) / BATCHES / BATCH;
}
