// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fat heap under the seeded scheduler. A thread may be stopped, or the process
 * forked, at any atomic step.
 *
 * Runs on: host (arm64)
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include <mark.h>

#include "hints.h"
#include "kselftest_harness.h"
#include "scheduler.h"
#include "seeded.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define WORKERS 4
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

static uint64_t state;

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

static void work(int worker __attribute__((unused)))
{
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
		/* This is refused, and empties caches on the way. */
		if (!seeded_below(&state, 100) &&
		    !((struct heap *)trial.heap)->growing)
			mark_heap_free(
				trial.heap,
				mark_heap_alloc(
					trial.heap,
					to_fat((struct heap *)trial.heap)->end *
						SEGMENT));
	}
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

/* The sizing rule counts on this. */
static void audit_caches(const struct fat *fat)
{
	size_t end = fat->cacheable * SEGMENT;

	for (size_t i = 0; i < fat->caches_used * MARK_HEAP_CLASSES; i++) {
		const struct mark_heap_bin *bin =
			&cache_at(fat, i / MARK_HEAP_CLASSES)
				 ->fast.bins[i % MARK_HEAP_CLASSES];

		require(!bin->bits || group_offset(bin_group(bin)) < end);
		for (const struct mark_heap_link *block = bin->head; block;
		     block = block->next)
			require(offset_of(fat, block) < end);
	}
}

static void audit(void)
{
	audit_caches((struct fat *)trial.heap);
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
			scheduler_resume();
	}
}

static void prepare(void)
{
	if (trial.torn)
		copy_while_workers_run();
}

static void in_child(void)
{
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

/* Returns whether there are more forks to come. */
static bool fork_and_check(void)
{
	pid_t child;
	int status;

	/* Most interludes of a torn trial are for the pieces of the copy. */
	if (trial.torn && seeded_below(&state, 50))
		return true;
	child = fork();
	if (!child) {
		use_in_child();
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && !status);
	return --trial.forks;
}

static bool heap_is_growing_now(void)
{
	return ((struct heap *)trial.heap)->lock.held;
}

static void run_workers(void)
{
	scheduler_run(&(struct schedule){
		.random = &state,
		.workers = WORKERS,
		.work = work,
		.stall_within = trial.stalls ? 20 * CALLS : 0,
		.holds_lock = heap_is_growing_now,
		.interlude = trial.forks ? fork_and_check : NULL,
		.interlude_odds = trial.torn ? 40 : 4000,
	});
}

static void run(struct trial wanted)
{
	struct fat *fat = (struct fat *)wanted.heap;
	size_t in_use = fat->in_use;
	struct mark_pool_stats before, after;

	trial = wanted;
	state = trial.seed;
	mark_pool_stats(trial.heap, &before);
	run_workers();
	audit();
	free_slots();
	require(!trial.duel || fat->in_use == in_use);
	/* This needs every cache to be emptied. */
	mark_region_freeze(true);
	mark_heap_free(trial.heap,
		       mark_heap_alloc(trial.heap,
				       fat->heap.growing ?
					       fat->end * SEGMENT :
					       before.largest_free));
	mark_region_freeze(false);
	audit();
	mark_pool_stats(trial.heap, &after);
	require(after.used == before.used);
	require(fat->heap.growing ||
		(fat->in_use == in_use &&
		 after.largest_free == before.largest_free));
	mark_pool_destroy(trial.heap);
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

#define FOR_SEEDS(quick)                                                   \
	for (uint64_t seed = 0; seed < seeded_rounds(quick, 30 * (quick)); \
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

TEST_HARNESS_MAIN
