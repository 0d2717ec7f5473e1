// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queues, latest values and trash, with threads switched at every atomic step.
 * In every other run, worker 0 stops for as long as the others have work: they
 * must finish without it.
 * Runs on: host
 */
#include <linux/futex.h>
#include <mark.h>

#include "kselftest_harness.h"
#include "scheduler.h"
#include "seeded.h"

#define PRODUCERS 3
#define CONSUMER PRODUCERS
#define ITEMS 12

/* A run that takes this many failed tries is stuck. */
#define PATIENCE 200000

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

/* @words are all the same, unless a copy was torn. */
struct item {
	uint64_t words[5];
};

static uint64_t seed, random_state, tries;
static size_t item_size;
static bool stalls;

static void fail(const char *what)
{
	printf("# seed %llu: %s\n", (unsigned long long)seed, what);
	fflush(stdout);
	abort();
}

static void try_again(void)
{
	CHECK(++tries < PATIENCE);
	scheduler_step();
}

static struct item item_of(uint64_t number)
{
	return (struct item){ { number, number, number, number, number } };
}

static uint64_t number_of(const struct item *item)
{
	const struct item whole = item_of(item->words[0]);

	CHECK(!memcmp(item, &whole, item_size));
	return item->words[0];
}

static void begin_run(void)
{
	static const size_t sizes[] = { 16, 24, sizeof(struct item) };

	random_state = seed;
	tries = 0;
	stalls = seed % 2;
	item_size = sizes[seed % ARRAY_SIZE(sizes)];
}

static void run(int workers, void (*work)(int worker))
{
	scheduler_run(&(struct schedule){ .random = &random_state,
					  .workers = workers,
					  .work = work,
					  .stall_within = stalls ? 40 : 0 });
}

#define FOR_EACH_SEED \
	for (seed = 0; begin_run(), seed < seeded_rounds(300, 10000); seed++)

static struct mark_queue *queue;
static bool sleeps, consumer_left;
static uint64_t now, room, under_way, popped;

/* When each push began and returned, on a clock that those events advance. */
static struct push {
	uint64_t began, returned;
	bool popped;
} pushes[PRODUCERS * ITEMS];

/*
 * Stands in for the kernel's futex. Time never passes here, so the consumer goes
 * on only if a producer wakes it.
 */
long __wrap_syscall(long number, uint32_t *word, int operation, uint32_t seen)
{
	scheduler_step();
	if (operation == FUTEX_WAKE_OP_PRIVATE)
		*word = 0;
	while (operation == FUTEX_WAIT_BITSET_PRIVATE && *word == seen)
		try_again();
	return 0;
}

static bool push_one(int number)
{
	const struct item item = item_of(number);
	const uint64_t popped_before = popped;
	uint64_t held = 0;
	bool pushed;

	pushes[number].began = ++now;
	under_way++;
	pushed = mark_queue_try_push(queue, &item);
	under_way--;
	if (pushed) {
		pushes[number].returned = ++now;
		return true;
	}
	/* It may be full only if enough pushes have succeeded, or still may. */
	for (size_t i = 0; i < ARRAY_SIZE(pushes); i++)
		held += !!pushes[i].returned;
	CHECK(held + under_way >= popped_before + room);
	return false;
}

static bool pop_one(bool waits)
{
	const uint64_t began = ++now;
	uint64_t newest = began, number = 0;
	struct item item;
	const bool got =
		waits ? mark_queue_pop_until(queue, &item, MARK_FOREVER) :
			mark_queue_try_pop(queue, &item);

	if (got) {
		number = number_of(&item);
		CHECK(number < ARRAY_SIZE(pushes) && !pushes[number].popped);
		pushes[number].popped = true;
		newest = pushes[number].began;
		popped++;
	}
	/* No push that returned before this one began is left behind. */
	for (size_t i = 0; i < ARRAY_SIZE(pushes); i++)
		CHECK(pushes[i].popped || !pushes[i].returned ||
		      pushes[i].returned > newest);
	return got;
}

/* With a stall, the consumer needs only the items of the other producers. */
static bool wants_more(void)
{
	for (size_t i = stalls ? ITEMS : 0; i < ARRAY_SIZE(pushes); i++)
		if (!pushes[i].popped)
			return true;
	return false;
}

static void use_queue(int worker)
{
	if (worker == CONSUMER) {
		while (wants_more())
			if (!pop_one(sleeps))
				try_again();
		consumer_left = true;
		return;
	}
	for (int i = 0; i < ITEMS; i++)
		while (!push_one(worker * ITEMS + i) && !consumer_left)
			try_again();
}

static void run_queue(void)
{
	struct item item = item_of(0);

	memset(pushes, 0, sizeof(pushes));
	popped = 0;
	consumer_left = false;
	room = 1 + stalls + seeded_below(&random_state, 6);
	queue = mark_queue_create(mark_external_pool(), item_size, room);
	run(PRODUCERS + 1, use_queue);
	while (pop_one(false))
		;
	/* No cell was lost or doubled. */
	for (uint64_t i = 0; i <= room; i++, item = item_of(i))
		CHECK(mark_queue_try_push(queue, &item) == (i < room));
	for (uint64_t i = 0; i < room; i++)
		CHECK(mark_queue_try_pop(queue, &item) &&
		      number_of(&item) == i);
	mark_queue_destroy(queue);
}

TEST(queue_keeps_order_and_loses_nothing)
{
	FOR_EACH_SEED
	run_queue();
}

TEST(sleeping_consumer_is_always_woken)
{
	sleeps = true;
	FOR_EACH_SEED
	run_queue();
}

static struct mark_latest *latest;
static uint64_t written;

static void use_latest(int worker)
{
	const bool writes = worker == (int)(seed / 2 % 2);
	uint64_t last = 0;

	for (uint64_t i = 1; i <= ITEMS; i++) {
		struct item item = item_of(i);
		const uint64_t least = written;
		bool fresh;

		if (writes) {
			mark_latest_write(latest, &item);
			written = i;
			continue;
		}
		fresh = mark_latest_read(latest, &item);
		CHECK(number_of(&item) >= least && number_of(&item) >= last);
		CHECK(fresh == (number_of(&item) != last));
		last = number_of(&item);
	}
}

TEST(latest_value_is_whole_and_never_stale)
{
	FOR_EACH_SEED
	{
		written = 0;
		latest = mark_latest_create(mark_external_pool(), item_size);
		run(2, use_latest);
		mark_latest_destroy(latest);
	}
}

static struct mark_trash trash;
static struct block {
	void *link;
	bool is_in_trash;
} blocks[PRODUCERS][2];

static bool take_one(void)
{
	struct block *block = mark_trash_take(&trash);

	if (block) {
		CHECK(block->is_in_trash);
		*block = (struct block){ .link = block };
	}
	return block;
}

/* Blocks are put again as soon as they are taken, as an allocator would have it. */
static void use_trash(int worker)
{
	for (int i = 0; i < 2 * ITEMS; i++) {
		if (worker == CONSUMER) {
			take_one();
		} else if (!blocks[worker][i % 2].is_in_trash) {
			blocks[worker][i % 2].is_in_trash = true;
			mark_trash_put(&trash, &blocks[worker][i % 2]);
		}
		scheduler_step();
	}
}

TEST(each_block_leaves_the_trash_once)
{
	FOR_EACH_SEED
	{
		run(PRODUCERS + 1, use_trash);
		while (take_one())
			;
		for (int i = 0; i < 2 * PRODUCERS; i++)
			CHECK(!blocks[i / 2][i % 2].is_in_trash);
	}
}

TEST_HARNESS_MAIN
