// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fat heap under a seeded scheduler. One thread runs at a time, and may be
 * stopped, or the process forked, at any atomic step. A seed replays exactly.
 *
 * Runs on: host arm64
 */
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <mark.h>

#include "heap/fat/fat_hint.h"
#include "kselftest_harness.h"
#include "seeded.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define WORKERS 4
#define MAIN WORKERS
#define SLOTS 96
#define CALLS 400
#define EDGE 32
#define SMALL_HEAP (2 * MiB)

#define require(condition)                                   \
	((condition) ? (void)0 :                             \
		       mark_die("seed %ju, line %d: not %s", \
				(uintmax_t)trial.seed, __LINE__, #condition))

/* @changes tells whether a block was held throughout a fork. */
struct slot {
	unsigned char *block;
	size_t bytes;
	unsigned int changes;
	bool claimed;
};

/**
 * struct trial - One run
 * @heap: The heap.
 * @seed: Decides all the rest, and every choice of the run.
 * @may_refuse: The heap is too small for the load.
 * @forks: How many forks the main thread makes.
 * @torn: The child's heap is copied in pieces while the workers run on.
 * @stalls: Worker 0 stops for good at some step, until the others have ended.
 * @duel: Workers have no caches, and make a few calls, so that nothing covers up
 *	what a race has left.
 * @largest: The log of the largest request.
 */
static struct trial {
	struct mark_heap *heap;
	uint64_t seed;
	bool may_refuse;
	int forks;
	bool torn;
	bool stalls;
	bool duel;
	unsigned int largest;
} trial;

static struct slot slots[SLOTS], before_fork[SLOTS];
static char buffer[SMALL_HEAP] __attribute__((aligned(4096))),
	image[SMALL_HEAP];

static sem_t turns[WORKERS + 1];
static bool finished[WORKERS], scheduling;
static uint64_t state, odds, steps_to_stall;
static int last_worker;
static __thread int me = MAIN;

/* If set, this runs at each step of the thread, and plays all other threads. */
static __thread void (*script)(void);

static bool all_finished(int from)
{
	return !memchr(finished + from, false, WORKERS - from);
}

static void switch_to(int thread)
{
	if (thread == me)
		return;
	if (me != MAIN)
		last_worker = me;
	sem_post(&turns[thread]);
	if (me == MAIN || !finished[me])
		sem_wait(&turns[me]);
}

static bool is_stalled(int worker)
{
	return trial.stalls && !worker && !steps_to_stall && !all_finished(1);
}

/* While a worker has the lock of a growing heap, the others could wait for it. */
static int pick_worker(void)
{
	int worker;

	if (((struct heap *)trial.heap)->lock.held)
		return me == MAIN ? last_worker : me;
	if (all_finished(0))
		return MAIN;
	do
		worker = seeded_below(&state, WORKERS);
	while (finished[worker] || is_stalled(worker));
	return worker;
}

void scheduler_step(void)
{
	void (*others)(void) = script;

	if (others) {
		script = NULL;
		others();
		script = others;
	}
	if (!scheduling || me == MAIN)
		return;
	if (!me && steps_to_stall)
		steps_to_stall--;
	if (trial.forks && !seeded_below(&state, trial.torn ? 40 : 4000))
		switch_to(MAIN);
	else if (is_stalled(me) || !seeded_below(&state, odds))
		switch_to(pick_worker());
}

static size_t edge_of(const struct slot *slot)
{
	return fat_min(slot->bytes, EDGE);
}

static bool is_intact(const struct slot *slot)
{
	for (size_t i = 0; i < edge_of(slot); i++)
		if (slot->block[i] != slot->bytes % 251 ||
		    slot->block[slot->bytes - 1 - i] != slot->bytes % 251)
			return false;
	return true;
}

static bool overlaps_any(const unsigned char *block, size_t bytes)
{
	for (const struct slot *slot = slots; slot < slots + SLOTS; slot++)
		if (slot->block && slot->block < block + bytes &&
		    block < slot->block + slot->bytes)
			return true;
	return false;
}

static void hold(struct slot *slot, unsigned char *block, size_t bytes)
{
	require(!overlaps_any(block, bytes));
	slot->block = block;
	slot->bytes = bytes;
	memset(block, bytes % 251, edge_of(slot));
	memset(block + bytes - edge_of(slot), bytes % 251, edge_of(slot));
}

/* A trial has a few favourite sizes, so that threads meet in the same slabs. */
static size_t pick_size(void)
{
	uint64_t favourite = trial.seed * 3 + seeded_below(&state, 3);

	return 1 +
	       (seeded_below(&state, 4) ?
			seeded_size(&favourite, fat_min(trial.largest, 15)) :
			seeded_size(&state, trial.largest));
}

static void call_once(struct slot *slot)
{
	size_t bytes = pick_size();
	size_t align = seeded_below(&state, 8) ? 1 :
						 1 << seeded_below(&state, 19);
	struct slot old = *slot;
	unsigned char *block;

	require(!old.block || is_intact(&old));
	slot->block = NULL;
	slot->changes++;
	if (old.block && seeded_below(&state, 4)) {
		mark_heap_free(trial.heap, old.block);
		return;
	}
	block = old.block ? mark_heap_realloc(trial.heap, old.block, bytes) :
			    mark_heap_alloc_aligned(trial.heap, bytes, align);
	require(block || trial.may_refuse);
	if (block) {
		require(old.block ? *block == old.bytes % 251 :
				    !((uintptr_t)block % align));
		hold(slot, block, bytes);
	} else if (old.block) {
		require(is_intact(&old));
		hold(slot, old.block, old.bytes);
	}
}

/* Runs as a destructor after the heap's, which so has its steps scheduled. */
static void finish(void *unused __attribute__((unused)))
{
	finished[me] = true;
	switch_to(pick_worker());
}

static pthread_key_t finishing;

static void *work(void *number)
{
	me = (intptr_t)number;
	sem_wait(&turns[me]);
	pthread_setspecific(finishing, &state);
	for (int i = 0; i < (trial.duel ? 4 : CALLS); i++) {
		struct slot *slot =
			&slots[seeded_below(&state, trial.duel	   ? 3 :
						    trial.seed % 2 ? SLOTS :
								     8)];

		if (slot->claimed)
			continue;
		slot->claimed = true;
		call_once(slot);
		slot->claimed = false;
		/* As a call that finds the heap full does, to every thread. */
		if (!seeded_below(&state, 100) &&
		    !((struct heap *)trial.heap)->growing)
			mark_heap_free(
				trial.heap,
				mark_heap_alloc(
					trial.heap,
					to_fat((struct heap *)trial.heap)->end *
						SEGMENT));
	}
	return NULL;
}

static bool is_hinted(struct fat *fat, size_t set, size_t segment)
{
	return hint_members(fat, set, segment / 64) &&
	       (set >= SET_HOLES ||
		chunk_of(fat, segment)->hint[set] & bit_at(segment)) &&
	       fat->zones[segment / 4096].hint[set] & bit_at(segment / 64) &&
	       fat->roots[set] & bit_at(segment / 4096) &&
	       (!is_rank(set) || fat->ranks & bit_at(set - SET_RANKS));
}

/* With no thread inside a call, all that is free can be found. */
static void audit_hints(struct fat *fat)
{
	for (size_t segment = 0; segment < fat->top; segment++) {
		uint64_t free = *free_word(fat, segment);

		require(!free || is_hinted(fat, SET_RANKS + rank_of_word(free),
					   segment));
		for (size_t k = bits_run_order(chunk_of(fat, segment)->empty);
		     k--;)
			require(is_hinted(fat, SET_HOLES + k, segment));
		for (size_t at = segment * 64; at < segment * 64 + 64; at++) {
			const uint64_t *words = slab_words(fat, at);
			size_t cls = (uint8_t)fat->map[at];

			if (words[0] | words[1] | words[2] | words[3])
				require(fat->segments[segment].partial[cls] &
						bit_at(at) &&
					is_hinted(fat, cls, segment));
		}
	}
}

static void audit(void)
{
	require(!mark_pool_check(trial.heap));
	audit_hints((struct fat *)trial.heap);
}

static void free_slots(void)
{
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		require(!slot->block || is_intact(slot));
		mark_heap_free(trial.heap, slot->block);
		*slot = (struct slot){};
	}
}

/* Of a torn copy, only blocks that were held throughout mean anything. */
static void use_in_child(void)
{
	for (size_t i = 0; trial.torn && i < SLOTS; i++)
		if (!before_fork[i].block ||
		    slots[i].changes != before_fork[i].changes)
			slots[i].block = NULL;
	audit();
	for (int i = 0; i < 3000; i++) {
		size_t bytes = i % 2 ? 16 : pick_size();
		unsigned char *block = mark_heap_alloc(trial.heap, bytes);

		if (block) {
			require(!overlaps_any(block, bytes));
			memset(block, 0xff, fat_min(bytes, EDGE));
		}
	}
	free_slots();
	audit();
}

/* The kernel's way with pinned pages, in finer pieces and in any order. */
static void copy_while_workers_run(void)
{
	const size_t pieces = SMALL_HEAP / 64;
	size_t records = granule_address((struct fat *)trial.heap,
					 ((struct fat *)trial.heap)->first) -
			 buffer;
	size_t stride = trial.seed % 3 ? 1 : seeded_next(&state) | 1;

	memcpy(before_fork, slots, sizeof(slots));
	for (size_t i = 0; i < pieces; i++) {
		size_t offset = i * stride % pieces * 64;

		memcpy(image + offset, buffer + offset, 64);
		if (!seeded_below(&state, offset < records ? 8 : 512))
			switch_to(pick_worker());
	}
}

static void prepare(void)
{
	if (trial.torn)
		copy_while_workers_run();
}

static void in_child(void)
{
	scheduling = false;
	if (trial.torn)
		memcpy(buffer, image, SMALL_HEAP);
}

/* Before libmark's constructors, so that these run inside its own handlers. */
static void register_handlers(void)
{
	pthread_atfork(prepare, NULL, in_child);
}

static void (*const early)(void)
	__attribute__((section(".preinit_array"), used)) = register_handlers;

static void fork_and_check(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		use_in_child();
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && !status);
}

static void run_workers(void)
{
	pthread_t threads[WORKERS];

	for (int i = 0; i <= WORKERS; i++)
		sem_init(&turns[i], 0, 0);
	for (intptr_t i = 0; i < WORKERS; i++) {
		finished[i] = false;
		require(!pthread_create(&threads[i], NULL, work, (void *)i));
	}
	scheduling = true;
	for (switch_to(0); !all_finished(0); switch_to(pick_worker())) {
		if (trial.forks && (!trial.torn || !seeded_below(&state, 50))) {
			fork_and_check();
			trial.forks--;
		}
	}
	scheduling = false;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
}

static void run(struct trial wanted)
{
	struct fat *fat = (struct fat *)wanted.heap;
	size_t in_use = fat->in_use;
	struct mark_pool_stats before, after;

	trial = wanted;
	state = trial.seed;
	odds = 2 << seeded_below(&state, 8);
	steps_to_stall = 1 + seeded_below(&state, 20 * CALLS);
	mark_pool_stats(trial.heap, &before);
	run_workers();
	audit();
	free_slots();
	require(!trial.duel || fat->in_use == in_use);
	/* This is refused, and empties every cache on the way. */
	mark_region_freeze(true);
	mark_heap_free(trial.heap,
		       mark_heap_alloc(trial.heap, fat->end * SEGMENT));
	mark_region_freeze(false);
	audit();
	mark_pool_stats(trial.heap, &after);
	require(after.used == before.used);
	require(fat->heap.growing ||
		(fat->in_use == in_use &&
		 after.largest_free == before.largest_free));
	mark_pool_destroy(trial.heap);
}

static __attribute__((constructor)) void set_up(void)
{
	cpu_set_t one = {};

	/* A switch within one CPU is many times faster. */
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_key_create(&finishing, finish);
}

static struct mark_heap *small_heap(void)
{
	return mark_heap_create_in(buffer, sizeof(buffer), MARK_HEAP_FAT);
}

/* Its free space is a few segments around the edge of a zone, and the top. */
static struct mark_heap *vast_heap(void)
{
	const size_t size = 1100 * MiB;
	static void *memory;
	struct mark_heap *heap;

	memory = memory ?:
			  mmap(NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			       0);
	heap = mark_heap_create_in(memory, size, MARK_HEAP_FAT);
	mark_heap_alloc(heap, 1023 * MiB);
	return heap;
}

#define FOR_SEEDS(quick)                                                    \
	for (uint64_t seed = 0; seed < seeded_rounds(quick, 200 * (quick)); \
	     seed++)

TEST(heap_that_is_often_full_loses_nothing)
{
	FOR_SEEDS(60)
	run((struct trial){ small_heap(), seed, .may_refuse = true,
			    .largest = 20 });
}

TEST(short_races_for_the_same_slabs_and_segments_lose_nothing)
{
	FOR_SEEDS(4000)
	{
		struct mark_heap *heap = small_heap();

		heap->nr_caches = 0;
		run((struct trial){ heap, seed, .may_refuse = true,
				    .duel = true,
				    .largest = seed % 2 ? 8 : 17 });
	}
}

TEST(hints_survive_races_across_zones)
{
	FOR_SEEDS(8)
	run((struct trial){ vast_heap(), seed, .may_refuse = true,
			    .largest = 25 });
}

TEST(thread_that_stops_anywhere_delays_and_starves_nobody)
{
	FOR_SEEDS(60)
	run((struct trial){ mark_heap_create("roomy", 16 * MiB, MARK_HEAP_FAT),
			    seed, .stalls = true, .largest = 15 });
}

TEST(child_of_a_fork_at_any_step_is_sound)
{
	FOR_SEEDS(12)
	run((struct trial){ small_heap(), seed, .may_refuse = true, .forks = 10,
			    .largest = 20 });
}

TEST(child_of_a_growing_heap_is_sound)
{
	FOR_SEEDS(6)
	run((struct trial){ (struct mark_heap *)mark_kind_fat.create(NULL, 0),
			    seed, .forks = 10, .largest = 22 });
}

TEST(child_of_a_torn_copy_is_sound)
{
	FOR_SEEDS(30)
	run((struct trial){ small_heap(), seed, .may_refuse = true, .forks = 10,
			    .torn = true, .largest = 20 });
}

static size_t step, first_at, second_at;

#define SOME_RANK (SET_RANKS + 1)

static void add_then_review(void)
{
	if (step == first_at)
		hint_add((struct fat *)trial.heap, SOME_RANK, 64);
	if (step++ == second_at)
		hint_review_rank((struct fat *)trial.heap, SOME_RANK);
}

TEST(root_that_is_set_again_gets_its_rank_back)
{
	struct fat *fat;

	trial.heap = mark_heap_create("wide", 20 * MiB, MARK_HEAP_FAT);
	fat = (struct fat *)trial.heap;
	/* The first segment may have that rank. */
	hint_remove(fat, SOME_RANK, 0);
	for (first_at = 0; first_at < 10; first_at++) {
		for (second_at = first_at; second_at < 20; second_at++) {
			hint_add(fat, SOME_RANK, 1);
			hint_remove(fat, SOME_RANK, 64);
			step = 0;
			script = add_then_review;
			hint_remove(fat, SOME_RANK, 1);
			script = NULL;
			ASSERT_TRUE(is_hinted(fat, SOME_RANK, 64))
			TH_LOG("at steps %zu and %zu", first_at, second_at);
		}
	}
	mark_pool_destroy(trial.heap);
}

static size_t all_room;
static struct cache *idle_cache;

static void *cache_and_idle(void *unused)
{
	mark_heap_free(trial.heap, mark_heap_alloc(trial.heap, 16));
	idle_cache = own_cache((struct fat *)trial.heap);
	sem_post(&turns[MAIN]);
	sem_wait(&turns[0]);
	return unused;
}

/* Whether the whole heap can be had, while an idle thread caches a part of it. */
static bool gets_all_room(void (*others)(void))
{
	struct mark_pool_stats stats;
	pthread_t thread;
	void *block;

	trial.heap = small_heap();
	mark_pool_stats(trial.heap, &stats);
	all_room = stats.largest_free;
	sem_init(&turns[0], 0, 0);
	sem_init(&turns[MAIN], 0, 0);
	require(!pthread_create(&thread, NULL, cache_and_idle, NULL));
	sem_wait(&turns[MAIN]);
	step = 0;
	script = others;
	block = mark_heap_alloc(trial.heap, all_room);
	script = NULL;
	sem_post(&turns[0]);
	pthread_join(thread, NULL);
	mark_pool_destroy(trial.heap);
	return block;
}

static void reclaim_first(void)
{
	if (step++ == first_at)
		mark_heap_free(trial.heap,
			       mark_heap_alloc(trial.heap, all_room));
}

TEST(room_that_another_call_took_back_is_found)
{
	if (!gets_all_room(NULL))
		SKIP(return, "the kernel refuses membarrier()");
	first_at = 0;
	do {
		ASSERT_TRUE(gets_all_room(reclaim_first))
		TH_LOG("at step %zu", first_at);
	} while (++first_at < step);
}

static void revoke_too(void)
{
	if ((idle_cache->state & CACHE_STATE) == CACHE_REVOKED)
		idle_cache->state = ~(uint64_t)CACHE_STATE | CACHE_REVOKED;
}

TEST(cache_that_another_call_revoked_is_taken_back)
{
	if (!gets_all_room(NULL))
		SKIP(return, "the kernel refuses membarrier()");
	ASSERT_TRUE(gets_all_room(revoke_too));
}

TEST_HARNESS_MAIN
