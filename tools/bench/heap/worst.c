// SPDX-License-Identifier: MIT
/*
 * heap-worst PATTERN: calls malloc() in a way that is made to hurt, for callgrind
 * to count the instructions in each call. See the script "worst".
 */
#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <valgrind/callgrind.h>

#include "bench.h"
#include "plan.h"

#define SMALL_MAX (128 * KiB)
#define MOST (1 << 20)
#define CHURN 6000

/* Counts @call alone. Collection is off at all other times. */
#define COUNT(call)                       \
	do {                              \
		CALLGRIND_TOGGLE_COLLECT; \
		call;                     \
		CALLGRIND_TOGGLE_COLLECT; \
		CALLGRIND_DUMP_STATS;     \
	} while (0)

/* The same for an allocation, but only if whether it gets a @block is as @wanted. */
#define COUNT_IF(wanted, block, call)         \
	do {                                  \
		CALLGRIND_TOGGLE_COLLECT;     \
		(block) = (call);             \
		CALLGRIND_TOGGLE_COLLECT;     \
		if (!!(block) != (wanted))    \
			CALLGRIND_ZERO_STATS; \
		CALLGRIND_DUMP_STATS;         \
	} while (0)

static struct block {
	void *at;
	size_t bytes;
} * blocks;

static size_t count;

static void shuffle(size_t from)
{
	for (size_t i = from; i < count; i++) {
		size_t other = i + lrand48() % (count - i);
		struct block block = blocks[i];

		blocks[i] = blocks[other];
		blocks[other] = block;
	}
}

/* Adds blocks until there are @most, or the pool is full. */
static void build(size_t most, size_t least_bytes, size_t most_bytes,
		  bool counted)
{
	for (; count < most; count++) {
		size_t bytes = log_uniform(least_bytes, most_bytes);
		void *at;

		if (counted)
			COUNT(at = malloc(bytes));
		else
			at = malloc(bytes);
		if (!at)
			return;
		blocks[count] = (struct block){ at, bytes };
	}
}

static void free_down_to(size_t left, bool counted)
{
	while (count > left) {
		void *at = blocks[--count].at;

		if (counted)
			COUNT(free(at));
		else
			free(at);
	}
}

static void on_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
}

static void random_frees(void)
{
	for (size_t most = 256; most <= SMALL_MAX; most *= 8) {
		build(2500, 16, most, true);
		shuffle(0);
		free_down_to(0, true);
	}
}

/* Keeps one block in each 16 KiB, so that each counted free ends a slab. */
static void survivors(void)
{
	for (size_t bytes = 16; bytes <= 4 * KiB; bytes *= 4) {
		size_t kept = 0, each = 16 * KiB / bytes;

		build(1000 * each, bytes, bytes, false);
		for (size_t i = 0; i < count; i++)
			if (i % each)
				free(blocks[i].at);
			else
				blocks[kept++] = blocks[i];
		count = kept;
		shuffle(0);
		free_down_to(0, true);
	}
}

static void *free_all(void *unused)
{
	for (int i = 0; i < 64; i++)
		free(malloc(16));
	shuffle(0);
	free_down_to(0, true);
	return unused;
}

static void other_thread(void)
{
	for (int round = 0; round < 2; round++) {
		build(2500, 16, SMALL_MAX, true);
		on_thread(free_all);
	}
}

static void aligned(void)
{
	build(1000, 16, SMALL_MAX, false);
	for (int i = 0; i < CHURN; i++) {
		struct block *block = &blocks[lrand48() % count];
		size_t align = 32UL << lrand48() % 13;

		COUNT(free(block->at));
		COUNT(block->at = memalign(align, block->bytes));
	}
}

static void resize(void)
{
	build(1000, 16, SMALL_MAX, false);
	for (int i = 0; i < CHURN; i++) {
		struct block *block = &blocks[lrand48() % count];
		size_t bytes = log_uniform(16, SMALL_MAX * 2 / 3);

		COUNT(block->at = realloc(block->at, bytes));
	}
}

static void zeroed(void)
{
	for (; count < 2500; count++) {
		size_t bytes = log_uniform(16, SMALL_MAX);

		COUNT(blocks[count].at = calloc(1, bytes));
	}
}

/* A malloc with no limit is given as much as a sized pool holds. */
static void fill(void)
{
	build(getenv("MARK_HEAP") ? MOST : 4000, 16, SMALL_MAX, false);
	shuffle(0);
}

/* Counts the allocations that succeed, or else those that fail. */
static void replace(bool served)
{
	for (int i = 0; i < CHURN; i++) {
		struct block *block = &blocks[lrand48() % count];
		size_t bytes = log_uniform(16, SMALL_MAX);

		COUNT(free(block->at));
		COUNT_IF(served, block->at, malloc(bytes));
	}
}

static void nearly_full(void)
{
	fill();
	free_down_to(count - count / 8, true);
	replace(true);
}

static void full(void)
{
	fill();
	replace(true);
}

static void large(void)
{
	build(getenv("MARK_HEAP") ? mallinfo2().arena / (2 * MiB) : 32,
	      SMALL_MAX, 2 * MiB, true);
	for (int i = 0; i < CHURN; i++) {
		struct block *block = &blocks[lrand48() % count];
		size_t bytes = log_uniform(SMALL_MAX, 2 * MiB);

		COUNT(free(block->at));
		COUNT(block->at = malloc(bytes));
	}
}

static void *first_calls(void *unused)
{
	build(100, 16, SMALL_MAX, true);
	free_down_to(0, true);
	return unused;
}

static void new_thread(void)
{
	for (int i = 0; i < 10; i++)
		on_thread(first_calls);
}

/* Leaves every cache of this thread as full as it gets, from all over the pool. */
static void fill_caches_but(size_t kept)
{
	size_t before = count;

	build(before + 12000, 16, 8 * KiB, false);
	shuffle(before);
	free_down_to(before + kept, false);
}

static void fill_caches(void)
{
	fill_caches_but(2000);
}

static void refused(void)
{
	fill();
	replace(false);
	for (size_t i = count / 2; i < count; i++)
		free(blocks[i].at);
	/* The first of these has caches to empty. */
	free(malloc(mallinfo2().arena * 3 / 4));
	for (size_t bytes = mallinfo2().arena * 3 / 4, i = 0; i < 10; i++)
		COUNT(bench_keep(malloc(bytes)));
	count /= 2;
	fill();
	for (size_t bytes = 16; bytes < 4 * MiB; bytes *= 2) {
		while (malloc(bytes))
			;
		COUNT(bench_keep(malloc(bytes)));
	}
}

/* The calls that find no room have a full cache to give back. */
static void overflow(void)
{
	void *block;

	fill_caches();
	do
		COUNT(block = malloc(SMALL_MAX));
	while (block);
}

static void reclaim(void)
{
	size_t bytes = mallinfo2().arena / 100 * 97;

	fill_caches();
	COUNT(bench_keep(malloc(bytes)));
}

/* Only one block is in the way of this request, and it lies among cached ones. */
static void one_held(void)
{
	fill_caches_but(1);
	COUNT(bench_keep(malloc(mallinfo2().fordblks - 64 * KiB)));
}

/* A buffer grows by a quarter until it cannot. */
static void outgrow(void)
{
	void *block = NULL;
	size_t bytes = SMALL_MAX;

	fill_caches();
	do
		COUNT_IF(false, block, realloc(block, bytes += bytes / 4));
	while (block);
}

static void statistics(void)
{
	fill();
	free_down_to(count / 2, false);
	fill_caches();
	COUNT(bench_keep(mallinfo2().arena));
}

static pthread_key_t last_key;

static void stop_counting(void *unused __attribute__((unused)))
{
	CALLGRIND_TOGGLE_COLLECT;
	CALLGRIND_DUMP_STATS;
}

/* This key is newer than any allocator's, and so its destructor runs last. */
static void *end_with_full_caches(void *unused)
{
	fill_caches();
	pthread_setspecific(last_key, &last_key);
	CALLGRIND_TOGGLE_COLLECT;
	return unused;
}

/* Each holds its place while the next runs, as the first few end more cheaply. */
static void *nest(void *unused)
{
	static int depth;

	for (int i = 0; i < 64; i++)
		free(malloc(16));
	on_thread(++depth < 16 ? nest : end_with_full_caches);
	return unused;
}

static void thread_exit(void)
{
	pthread_key_create(&last_key, stop_counting);
	nest(NULL);
}

static const struct {
	const char *name;
	void (*run)(void);
} patterns[] = {
	{ "random-frees", random_frees },
	{ "survivors", survivors },
	{ "other-thread", other_thread },
	{ "aligned", aligned },
	{ "calloc", zeroed },
	{ "realloc", resize },
	{ "nearly-full", nearly_full },
	{ "full", full },
	{ "large", large },
	{ "new-thread", new_thread },
	{ "refused", refused },
	{ "overflow", overflow },
	{ "reclaim", reclaim },
	{ "one-held", one_held },
	{ "outgrow", outgrow },
	{ "mallinfo2", statistics },
	{ "thread-exit", thread_exit },
};

int main(int argc, char **argv)
{
	blocks = map_memory(MOST * sizeof(*blocks));
	for (int i = 0; i < 64; i++)
		free(malloc(16));
	for (size_t i = 0; argc == 2 && i < BENCH_COUNT(patterns); i++) {
		if (!strcmp(argv[1], patterns[i].name)) {
			patterns[i].run();
			return 0;
		}
	}
	errx(2, "usage: heap-worst PATTERN");
}
