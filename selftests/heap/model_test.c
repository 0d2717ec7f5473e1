// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random operations against a model: each block's place, size and contents.
 *
 * Runs on: host asan tsan arm64
 */
#ifdef __SANITIZE_THREAD__
#define SHARED_HEAPS_ONLY
#endif
#include "heaps.h"

#include "pool/annotate.h"

#define SLOTS 2048
#define PHASE 5000
#define THREADS 16

/* One thread alone shows ThreadSanitizer nothing. */
#ifdef __SANITIZE_THREAD__
#define STEPS PHASE
#else
#define STEPS 150000
#endif

/* A large block is filled at both ends, where a neighbour would show. */
#define EDGE 192

struct slot {
	char *block;
	size_t bytes;
	size_t usable;
	int fill;
};

struct model {
	struct mark_heap *heap;
	struct slot slots[SLOTS];
	uint64_t seed;
	uint64_t failures;
	size_t usable;
	size_t live;
	size_t peak;
	unsigned int size_bits;
	unsigned int free_odds;
};

static size_t min(size_t a, size_t b)
{
	return a < b ? a : b;
}

static void enter(struct model *m, struct slot *slot, void *block, size_t bytes)
{
	size_t usable = mark_heap_usable_size(m->heap, block);
	size_t edge = min(usable, EDGE);

	*slot = (struct slot){ block, bytes, usable, seeded_next(&m->seed) };
	memset(slot->block, slot->fill, edge);
	memset(slot->block + usable - edge, slot->fill, edge);
	m->usable += usable;
	m->live++;
	if (m->usable > m->peak)
		m->peak = m->usable;
}

static void leave(struct model *m, struct slot *slot)
{
	m->usable -= slot->usable;
	m->live--;
	slot->block = NULL;
}

static bool intact(const struct slot *slot)
{
	size_t edge = min(slot->usable, EDGE);

	return slot->usable >= slot->bytes &&
	       is_filled(slot->block, slot->fill, edge) &&
	       is_filled(slot->block + slot->usable - edge, slot->fill, edge);
}

static bool refused(struct model *m)
{
	m->failures++;
	return errno == ENOMEM;
}

static bool try_alloc(struct model *m, struct slot *slot)
{
	size_t bytes = seeded_size(&m->seed, m->size_bits);
	size_t align = seeded_below(&m->seed, 8) ?
			       MARK_ALIGN :
			       1 << seeded_below(&m->seed, 14);
	void *block = mark_heap_alloc_aligned(m->heap, bytes, align);

	if (!block)
		return refused(m);
	enter(m, slot, block, bytes);
	return !((uintptr_t)block % align) && !((uintptr_t)block % MARK_ALIGN);
}

static bool try_realloc(struct model *m, struct slot *slot)
{
	size_t bytes = seeded_below(&m->seed, 2) ?
			       seeded_size(&m->seed, m->size_bits) :
			       slot->bytes + seeded_size(&m->seed, 10);
	void *block = mark_heap_realloc(m->heap, slot->block, bytes);

	if (!block)
		return refused(m) && intact(slot);
	if (!is_filled(block, slot->fill, min(min(bytes, slot->usable), EDGE)))
		return false;
	leave(m, slot);
	enter(m, slot, block, bytes);
	return true;
}

static bool step(struct model *m)
{
	struct slot *slot = &m->slots[seeded_below(&m->seed, SLOTS)];
	bool freeing = seeded_below(&m->seed, 8) < m->free_odds;

	if (!slot->block)
		return freeing || try_alloc(m, slot);
	if (!intact(slot))
		return false;
	if (!freeing)
		return try_realloc(m, slot);
	if (slot->fill & 1)
		mark_heap_free(m->heap, slot->block);
	else
		mark_heap_free_sized(m->heap, slot->block, 40);
	leave(m, slot);
	return true;
}

static void check_counters(struct __test_metadata *_metadata, struct model *m)
{
	struct mark_pool_stats stats = stats_of(m->heap);

	/* Under a tool, what is usable is no longer the whole block. */
	if (!mark_annotating())
		ASSERT_EQ(m->usable + (m->heap->caches ? 0 : 8 * m->live),
			  stats.used);
	ASSERT_GE(stats.used, m->usable);
	ASSERT_GE(stats.peak, m->peak);
	ASSERT_LE(stats.used + stats.overhead, stats.size);
	ASSERT_LE(stats.largest_free, stats.free);
	ASSERT_EQ(m->failures, stats.failures);
}

/* Phases differ in their sizes, and in whether the heap fills or drains. */
static void begin_phase(struct model *m)
{
	m->size_bits = 4 + seeded_below(&m->seed, 17);
	m->free_odds = 1 + seeded_below(&m->seed, 7);
}

static void run(struct __test_metadata *_metadata, struct mark_heap *heap,
		uint64_t seed)
{
	static struct model m;
	uint64_t steps = seeded_rounds(STEPS, 20 * STEPS);

	ASSERT_NE(NULL, heap) TH_LOG("%s", mark_last_error());
	m = (struct model){ .heap = heap, .seed = seed };
	for (uint64_t i = 0; i < steps; i++) {
		if (i % PHASE == 0) {
			begin_phase(&m);
			ASSERT_SOUND(heap);
		}
		ASSERT_TRUE(step(&m)) TH_LOG("at step %ju", (uintmax_t)i);
		if (i % 512 == 0)
			check_counters(_metadata, &m);
	}
	for (size_t i = 0; i < SLOTS; i++)
		mark_heap_free(heap, m.slots[i].block);
	ASSERT_EQ(0, stats_of(heap).used);
	ASSERT_SOUND(heap);
	mark_pool_destroy(heap);
}

TEST_F(heap, tiny_heap_in_a_dirty_buffer)
{
	static char buffer[40 * KiB];

	memset(buffer, 0xa5, sizeof(buffer));
	run(_metadata,
	    mark_heap_create_in(buffer + 3, sizeof(buffer) - 8, variant->flags),
	    1);
}

TEST_F(heap, heap_that_is_often_full)
{
	run(_metadata, mark_heap_create("model", 3 * MiB, variant->flags), 2);
}

TEST_F(heap, roomy_heap)
{
	run(_metadata, mark_heap_create("model", 48 * MiB, variant->flags), 3);
}

TEST_F(heap, growing_heap)
{
	run(_metadata, growing_heap(variant->flags), 4 + variant->flags);
}

static struct model models[THREADS];

static void *run_phase(void *model)
{
	begin_phase(model);
	for (int i = 0; i < PHASE / 5; i++)
		if (!step(model))
			return NULL;
	return model;
}

/* Each phase has new threads, which so free what others allocated. */
static void run_on_threads(struct __test_metadata *_metadata,
			   struct mark_heap *heap)
{
	pthread_t threads[THREADS];
	void *result;

	for (size_t i = 0; i < THREADS; i++)
		models[i] = (struct model){ .heap = heap, .seed = i };
	for (uint64_t phase = seeded_rounds(5, 100); phase--;) {
		static struct model sum;

		sum = (struct model){ .heap = heap };
		for (size_t i = 0; i < THREADS; i++)
			ASSERT_EQ(0, pthread_create(&threads[i], NULL,
						    run_phase, &models[i]));
		for (size_t i = 0; i < THREADS; i++) {
			pthread_join(threads[i], &result);
			ASSERT_NE(NULL, result);
			sum.usable += models[i].usable;
			sum.live += models[i].live;
			sum.failures += models[i].failures;
		}
		check_counters(_metadata, &sum);
		ASSERT_SOUND(heap);
	}
	mark_pool_destroy(heap);
}

TEST(many_threads_in_a_heap_that_is_often_full)
{
	run_on_threads(_metadata, mark_heap_create("model", 8 * MiB, 0));
	run_on_threads(_metadata,
		       mark_heap_create("model", 8 * MiB, MARK_HEAP_FAT));
}

TEST(many_threads_in_a_growing_heap)
{
	run_on_threads(_metadata, growing_heap(0));
	run_on_threads(_metadata, growing_heap(MARK_HEAP_FAT));
}

TEST_HARNESS_MAIN
