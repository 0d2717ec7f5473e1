// SPDX-License-Identifier: MIT
/*
 * Queues. With the argument "count", in a guest whose clock counts instructions, it
 * runs only what has one thread.
 */
#include <err.h>
#include <mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "bench.h"
#include "contestants.h"

#define BURST 64
#define ITEMS (1 << 17)
#define RUN_NS 100000000
#define STOPS 40

/* The others are held up if they cannot go twice round the queue in this time. */
#define PATIENCE_NS 200000000

static const struct contestant *const contestants[] = {
	&ours,	  &boost_many, &camel,	      &camel_tokens,
	&ck_many, &jack,       &boost_single, &ck_single,
};

static const struct contestant *kind;
static void *queue;
static int producers;
static pthread_barrier_t start;
static sem_t stopped, resumed;
static atomic_bool over;
static _Atomic uint64_t received __attribute__((aligned(64)));

static void *handle(void)
{
	return kind->join ? kind->join(queue) : queue;
}

static double in_one_thread(const void *input)
{
	const struct contestant *self = kind = input;
	void *from = queue = self->create(), *to = handle();
	struct item item = { 0 };
	uint64_t began = bench_now_ns();
	size_t done = 0;

	for (int i = 0; i < ITEMS; i += BURST) {
		for (int j = 0; j < BURST; j++)
			self->push(to, &item);
		for (int j = 0; j < BURST; j++)
			done += self->pop(from, &item);
	}
	if (done != ITEMS)
		errx(1, "%s lost items", self->who);
	return (double)(bench_now_ns() - began) / ITEMS;
}

/* A thread that finds the queue full or empty gives way, as there may be few CPUs. */
static void *produce(void *sender)
{
	struct item item = { (uintptr_t)sender, 0 };
	void *to = handle();

	pthread_barrier_wait(&start);
	for (; !over; item.number++)
		while (!kind->push(to, &item) && !over)
			sched_yield();
	return NULL;
}

static void *consume(void *unused)
{
	uint64_t next[PRODUCERS_MAX] = { 0 };
	struct item item;

	pthread_barrier_wait(&start);
	for (uint64_t count = 0; !over;) {
		if (!kind->pop(queue, &item)) {
			sched_yield();
			continue;
		}
		if (item.number != next[item.sender]++)
			errx(1, "%s gave an item out of order", kind->who);
		atomic_store_explicit(&received, ++count, memory_order_relaxed);
	}
	return NULL;
}

static void begin(const struct contestant *contestant, pthread_t *threads)
{
	kind = contestant;
	queue = kind->create();
	over = false;
	received = 0;
	pthread_barrier_init(&start, NULL, producers + 2);
	for (intptr_t i = 0; i <= producers; i++)
		pthread_create(&threads[i], NULL,
			       i < producers ? produce : consume, (void *)i);
	pthread_barrier_wait(&start);
}

static void end(const pthread_t *threads)
{
	over = true;
	for (int i = 0; i <= producers; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&start);
}

static double across_threads(const void *input)
{
	pthread_t threads[PRODUCERS_MAX + 1];
	uint64_t began, before;
	double each;

	begin(input, threads);
	began = bench_now_ns();
	before = received;
	mark_delay(RUN_NS);
	each = (double)(bench_now_ns() - began) / (received - before ?: 1);
	end(threads);
	return each;
}

static void stop_here(int number)
{
	sem_post(&stopped);
	sem_wait(&resumed);
}

static bool others_go_on(void)
{
	const uint64_t goal = received + 2 * CAPACITY;

	for (int i = 0; i < 200 && received < goal; i++)
		mark_delay(PATIENCE_NS / 200);
	return received >= goal;
}

/* The signal finds the producer at any instruction, as a preemption would. */
static double stops_that_hold_up(const struct contestant *contestant)
{
	pthread_t threads[PRODUCERS_MAX + 1];
	int held = 0;

	begin(contestant, threads);
	for (int i = 0; i < STOPS; i++) {
		mark_delay(1000000);
		pthread_kill(threads[0], SIGUSR1);
		sem_wait(&stopped);
		held += !others_go_on();
		sem_post(&resumed);
	}
	end(threads);
	return held;
}

static void compare(const char *measure, const char *workload, const char *unit,
		    int count, double (*run)(const void *input))
{
	struct bench_case cases[BENCH_COUNT(contestants)];
	size_t used = 0;

	producers = count;
	for (size_t i = 0; i < BENCH_COUNT(contestants); i++)
		if (count == 1 || !contestants[i]->is_single)
			cases[used++] =
				(struct bench_case){ contestants[i]->who, run,
						     contestants[i] };
	bench_compare(measure, workload, unit, cases, used);
}

static void compare_stops(void)
{
	static const char workload[] = "of 40 stops";

	producers = 2;
	sem_init(&stopped, 0, 0);
	sem_init(&resumed, 0, 0);
	signal(SIGUSR1, stop_here);
	for (size_t i = 0; i < BENCH_COUNT(contestants); i++)
		if (bench_wanted("stop", workload) &&
		    !contestants[i]->is_single)
			bench_report("stop", workload, contestants[i]->who,
				     "held up",
				     stops_that_hold_up(contestants[i]));
}

int main(int argc, char **argv)
{
	bench_latest(argc > 1);
	if (argc > 1) {
		compare("queue-count", "one thread", "instructions", 1,
			in_one_thread);
		return 0;
	}
	compare("queue", "one thread", "ns", 1, in_one_thread);
	compare("queue", "one producer", "ns", 1, across_threads);
	compare("queue", "four producers", "ns", 4, across_threads);
	compare_stops();
	return 0;
}
