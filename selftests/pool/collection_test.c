// SPDX-License-Identifier: GPL-2.0-only
/*
 * Collections, and the user-defined pool that they are tested on.
 *
 * Runs on: host asan arm64
 */
#include <kselftest_harness.h>

#include "dying.h"
#include "seeded.h"
#include "stats.h"

/* Counts what it serves from malloc, up to a budget. */
static struct counter {
	struct mark_pool pool;
	size_t blocks, bytes, frees, budget;
} counter, given;

static void *counter_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct counter *self = (struct counter *)pool;

	if (self->budget && bytes > self->budget - self->bytes)
		return NULL;
	self->blocks++;
	self->bytes += bytes;
	return malloc(bytes);
}

static void counter_free(struct mark_pool *pool, void *block, size_t bytes)
{
	struct counter *self = (struct counter *)pool;

	self->blocks--;
	self->frees++;
	self->bytes -= bytes;
	free(block);
}

static const struct mark_pool_ops counter_ops = { .alloc = counter_alloc,
						  .free = counter_free };
static struct counter counter = { .pool.ops = &counter_ops };
static struct counter given = { .pool.ops = &counter_ops };

MARK_CONFIG(.default_pool = &counter.pool);

static MARK_DEFINE_EXCEPTION(stuck);
static MARK_DEFINE_EXCEPTION(interrupted);

struct node {
	char name;
	bool raises;
	struct mark_collection *collection;
	struct node *child;
};

static char order[32];

static void close_node(void *object)
{
	const struct node *node = object;

	order[strlen(order)] = node->name;
	if (node->child)
		mark_delete(node->collection, node->child);
	if (node->raises)
		mark_raise(stuck, "%c", node->name);
}

/* One node a letter; a capital's finaliser raises. Returns the last. */
static struct node *add(struct mark_collection *nodes, const char *names)
{
	struct node *node = NULL;

	for (; *names; names++) {
		node = mark_new(nodes, struct node);
		*node = (struct node){ *names, *names < 'a', nodes, NULL };
	}
	return node;
}

FIXTURE(collection){};

FIXTURE_VARIANT(collection)
{
	struct mark_pool *pool;
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(collection, own_pool){};
FIXTURE_VARIANT_ADD(collection, given_pool){ &given.pool, MARK_POOL_LOCAL };

#define NODES(...)                                                             \
	MARK_COLLECTION(nodes, .pool = variant->pool, .flags = variant->flags, \
			__VA_ARGS__)

FIXTURE_SETUP(collection)
{
}

FIXTURE_TEARDOWN(collection)
{
	EXPECT_EQ(0, counter.blocks + given.blocks);
	EXPECT_EQ(0, counter.bytes + given.bytes);
}

TEST_F(collection, finalises_on_free_and_the_rest_newest_first)
{
	{
		NODES(.finalize = close_node);
		struct node *b = add(nodes, "ab");

		add(nodes, "cd");
		mark_delete(nodes, b);
		EXPECT_STREQ("b", order);
	}
	EXPECT_STREQ("bdca", order);
}

TEST_F(collection, ends_by_every_route)
{
	for (int i = 0;; i++) {
		NODES(.finalize = close_node);

		add(nodes, "a");
		if (!i)
			continue;
		break;
	}
	{
		NODES(.finalize = close_node);

		add(nodes, "b");
		goto out;
	}
out:
	MARK_TRY {
		NODES(.finalize = close_node);

		add(nodes, "cd");
		mark_raise(interrupted, "out");
	}
	MARK_CATCH(interrupted, e) {
		strcat(order, "!");
	}
	MARK_END;
	EXPECT_STREQ("aabdc!", order);
}

TEST_F(collection, a_raising_finaliser_stops_no_other)
{
	MARK_TRY {
		NODES(.finalize = close_node);

		add(nodes, "aBcDe");
	}
	MARK_CATCH(stuck, e) {
		strcat(order, e->message);
	}
	MARK_END;
	EXPECT_STREQ("eDcBaD", order);
}

static void always_raise(void *object)
{
	mark_raise(stuck, "again");
}

TEST_F(collection, many_raising_finalisers_need_no_deep_stack)
{
	MARK_TRY {
		NODES(.finalize = always_raise);

		for (int i = 0; i < 50000; i++)
			mark_new(nodes, int);
	}
	MARK_CATCH(stuck, e) {
		strcat(order, "!");
	}
	MARK_END;
	EXPECT_STREQ("!", order);
}

TEST_F(collection, a_free_reclaims_though_the_finaliser_raises)
{
	NODES(.finalize = close_node);

	MARK_TRY {
		mark_delete(nodes, add(nodes, "A"));
	}
	MARK_CATCH(stuck, e) {
		strcat(order, "!");
	}
	MARK_END;
	EXPECT_STREQ("A!", order);
	EXPECT_EQ(0, stats_of(nodes).used);
}

TEST_F(collection, a_finaliser_may_free_older_and_newer_objects)
{
	{
		NODES(.finalize = close_node);
		struct node *a = add(nodes, "a"), *b = add(nodes, "b");

		add(nodes, "c")->child = b;
		a->child = add(nodes, "d");
	}
	EXPECT_STREQ("dcba", order);
}

static void check_nothing_went_back(void *object)
{
	close_node(object);
	if (counter.frees + given.frees)
		strcat(order, "!");
}

TEST_F(collection, storage_outlasts_every_finaliser)
{
	{
		NODES(.finalize = check_nothing_went_back);
		struct node *a = add(nodes, "a");
		struct node *large = mark_alloc(nodes, 4096);

		large->name = 'b';
		a->child = large;
		add(nodes, "c")->child = large;
	}
	EXPECT_STREQ("cba", order);
}

TEST_F(collection, storage_size_is_a_limit)
{
	NODES(.storage_size = 4096);
	char *last = NULL;

	for (int i = 0; i < 4096 / 64; i++)
		last = mark_alloc(nodes, 64);
	EXPECT_EQ(NULL, mark_try_alloc(nodes, 1));
	EXPECT_EQ(ENOMEM, errno);
	mark_free(nodes, last);
	EXPECT_NE(NULL, mark_try_alloc(nodes, 64));
	EXPECT_EQ(1, stats_of(nodes).failures);
	EXPECT_EQ(4096, stats_of(nodes).peak);
}

TEST_F(collection, no_storage_refuses_everything)
{
	NODES(.storage_size = MARK_NO_STORAGE);

	EXPECT_EQ(NULL, mark_try_alloc(nodes, 0));
	EXPECT_EQ(NULL, mark_try_alloc(nodes, 1));
	EXPECT_EQ(0, stats_of(nodes).size);
	EXPECT_EQ(0, counter.blocks + given.blocks);
}

TEST(a_storage_size_is_set_aside)
{
	static const size_t sizes[] = {
		16, 17, 25, 64, 481, 1000, 5000, 65536
	};
	static void *objects[4096];
	MARK_COLLECTION(nodes, .storage_size = 65536);
	MARK_COLLECTION(bytes, .storage_size = 4096, .max_objects = 4096);

	counter.budget = counter.bytes;
	for (int i = 0; i < 4096; i++)
		ASSERT_NE(NULL, mark_try_alloc(bytes, 1));
	for (size_t k = 0; k < sizeof(sizes) / sizeof(*sizes); k++) {
		const size_t count = 65536 / sizes[k];

		for (size_t i = 0; i < count; i++)
			ASSERT_NE(NULL,
				  objects[i] = mark_try_alloc(nodes, sizes[k]));
		for (size_t i = 0; i < count; i++)
			mark_free(nodes, objects[i]);
	}
}

TEST(a_tight_reserve_reuses_what_is_freed)
{
	for (size_t size = 8; size < 40000; size += size / 3) {
		MARK_COLLECTION(nodes, .storage_size = 64 * size,
				.max_objects = 64);
		void *objects[64] = { 0 };
		uint64_t seed = size;

		counter.budget = counter.bytes;
		for (int round = 0; round < 2000; round++) {
			void **slot = &objects[seeded_below(&seed, 64)];

			mark_free(nodes, *slot);
			ASSERT_NE(NULL, *slot = mark_try_alloc(nodes, size));
		}
		counter.budget = 0;
	}
	EXPECT_EQ(0, counter.blocks);
}

TEST(naming_the_default_pool_reserves_too)
{
	MARK_COLLECTION(nodes, .pool = mark_default_pool(), .storage_size = 64);

	counter.budget = counter.bytes;
	EXPECT_NE(NULL, mark_try_alloc(nodes, 64));
}

/* The spares of the first size must give way to one object of the whole size. */
TEST(a_tight_reserve_changes_size)
{
	MARK_COLLECTION(nodes, .storage_size = 1 << 20, .max_objects = 256);
	void *object;

	counter.budget = counter.bytes;
	for (int i = 0; i < 256; i++)
		ASSERT_NE(NULL, mark_try_alloc(nodes, 4096));
	MARK_FOR_EACH(object, nodes)
		mark_free(nodes, object);
	EXPECT_NE(NULL, mark_try_alloc(nodes, 1 << 20));
}

TEST(what_a_reserve_cannot_hold_comes_from_the_default_pool_and_goes_back)
{
	{
		MARK_COLLECTION(nodes, .storage_size = 4096, .max_objects = 1);

		for (int i = 0; i < 4096; i++)
			ASSERT_NE(NULL, mark_try_alloc(nodes, 1));
		EXPECT_LT(1, counter.blocks);
	}
	EXPECT_EQ(0, counter.blocks);
}

static void declare_too_large(void *unused)
{
	MARK_COLLECTION(nodes, .storage_size = 1 << 20);
}

TEST(a_storage_size_that_cannot_be_had_is_refused_at_once)
{
	struct mark_collection_attr attr = { .storage_size = SIZE_MAX / 2 };
	struct mark_occurrence e;

	EXPECT_EQ(NULL, mark_collection_create(&attr));
	EXPECT_EQ(ENOMEM, errno);
	counter.budget = 1 << 20;
	ASSERT_TRUE(mark_call_guarded(declare_too_large, NULL, &e));
	EXPECT_EQ(&mark_storage_error, e.exception);
	EXPECT_TRUE(
		strstr(e.message, "nodes: the default pool cannot set aside"));
	EXPECT_EQ(0, counter.blocks);
}

/* Each pass frees some of what it meets, and then more objects are added. */
TEST_F(collection, a_loop_meets_each_live_object_once)
{
	NODES(.name = "looped");
	uint64_t seed = 5;
	size_t live = 0;
	int *object;

	for (int pass = 0; pass < 40; pass++) {
		size_t expected = live;

		MARK_FOR_EACH(object, nodes) {
			ASSERT_EQ(pass, (*object)++);
			expected--;
			if (seeded_below(&seed, 3))
				continue;
			mark_free(nodes, object);
			live--;
		}
		ASSERT_EQ(0, expected);
		for (int i = 0; i < 200; i++, live++) {
			object = mark_alloc_aligned(
				nodes, 4 + seeded_size(&seed, 10),
				(size_t)1 << seeded_below(&seed, 8));
			*object = pass + 1;
		}
	}
}

static void free_ahead_of_a_loop(void)
{
	MARK_COLLECTION(nodes, .pool = mark_as_pool(
				       mark_arena_create("kept", 4096, 0)));
	void *oldest = mark_alloc(nodes, 8), *object;

	mark_alloc(nodes, 16);
	MARK_FOR_EACH(object, nodes)
		mark_free(nodes, oldest);
}

TEST(a_loop_does_not_hand_out_a_freed_object)
{
	EXPECT_TRUE(aborts_with(free_ahead_of_a_loop,
				"freed before MARK_FOR_EACH"));
}

TEST_F(collection, outlasts_a_full_pool)
{
	NODES(.name = "tight");
	size_t count = 0;

	counter.budget = 10;
	given.budget = 10;
	EXPECT_EQ(NULL, mark_try_alloc(nodes, 48));
	counter.budget = 6000;
	given.budget = 6000;
	while (mark_try_alloc(nodes, 48))
		count++;
	EXPECT_GT(count, 6000 / 100);
	for (size_t k = 0; k <= 4096; k++)
		ASSERT_EQ(NULL, mark_try_alloc(nodes, SIZE_MAX - k));
	EXPECT_EQ(0, mark_pool_check(nodes));
}

TEST_F(collection, can_be_sealed)
{
	NODES(.finalize = close_node);
	struct node *node = add(nodes, "a");

	EXPECT_EQ(-EOPNOTSUPP, mark_pool_seal(nodes, MARK_SEAL_WRITE));
	EXPECT_EQ(0, mark_pool_seal(nodes, MARK_SEAL_ALLOC));
	mark_delete(nodes, node);
	EXPECT_EQ(NULL, mark_try_new(nodes, struct node));
}

TEST_F(collection, by_hand)
{
	struct mark_collection_attr attr = { .pool = variant->pool,
					     .finalize = close_node };
	struct mark_collection *nodes = mark_collection_create(&attr);

	add(nodes, "abc");
	EXPECT_EQ(0, mark_pool_destroy(nodes));
	EXPECT_STREQ("cba", order);
	attr.flags = MARK_POOL_PINNED;
	EXPECT_EQ(NULL, mark_collection_create(&attr));
	EXPECT_EQ(EINVAL, errno);
}

static void check_zeroed(void *object)
{
	strcat(order, *(const long *)object ? "dirty" : "zero");
}

TEST_F(collection, a_finaliser_meets_no_rubbish)
{
	{
		NODES(.finalize = check_zeroed);
		long *first = mark_new(nodes, long);

		*first = -1;
		mark_delete(nodes, first);
		mark_new(nodes, long);
	}
	EXPECT_STREQ("dirtyzero", order);
}

TEST_F(collection, follows_its_model)
{
	NODES(.storage_size = 20000);
	static struct {
		unsigned char *block;
		size_t bytes;
	} slots[256];
	uint64_t seed = 3, rounds = seeded_rounds(50000, 5000000);
	size_t used = 0;

	for (uint64_t round = 0; round < rounds; round++) {
		unsigned char i = seeded_next(&seed), *block = slots[i].block;
		size_t bytes = slots[i].bytes;
		size_t align = (size_t)1 << seeded_below(&seed, 8);

		if (block) {
			ASSERT_TRUE(!bytes ||
				    (block[0] == i && block[bytes - 1] == i));
			mark_free(nodes, block);
			used -= bytes;
		}
		bytes = seeded_size(&seed, 10);
		block = mark_try_alloc_aligned(nodes, bytes, align);
		ASSERT_EQ(used + bytes <= 20000, !!block);
		ASSERT_EQ(0, (uintptr_t)block % align);
		slots[i].block = block ? memset(block, i, bytes) : NULL;
		slots[i].bytes = bytes;
		used += block ? bytes : 0;
		ASSERT_EQ(used, stats_of(nodes).used);
		if (round % 64 == 0)
			ASSERT_EQ(0, mark_pool_check(nodes));
	}
	/* What was freed was used again. */
	EXPECT_LT(counter.bytes + given.bytes, 400000);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

TEST(a_memory_checker_sees_each_object)
{
	MARK_COLLECTION(nodes);
	char *object = mark_alloc(nodes, 21);

	EXPECT_FALSE(__asan_address_is_poisoned(object + 20));
	EXPECT_TRUE(__asan_address_is_poisoned(object + 21));
	mark_free(nodes, object);
	EXPECT_TRUE(__asan_address_is_poisoned(object));
}
#else
TEST(its_own_pool_is_released_without_visiting_objects)
{
	{
		MARK_COLLECTION(nodes);

		for (int i = 0; i < 10000; i++)
			mark_new(nodes, struct node);
	}
	EXPECT_EQ(0, counter.blocks);
	EXPECT_LT(counter.frees, 30);
}

static void free_twice(void)
{
	MARK_COLLECTION(nodes);
	struct node *node = add(nodes, "a");

	mark_delete(nodes, node);
	mark_delete(nodes, node);
}

TEST(a_second_free_is_fatal)
{
	EXPECT_TRUE(aborts_with(free_twice, "freed twice"));
}
#endif

static void free_to_another(void)
{
	MARK_COLLECTION(nodes);
	MARK_COLLECTION(others);

	mark_delete(others, add(nodes, "a"));
}

static void destroy_early(void)
{
	MARK_COLLECTION(nodes);

	mark_pool_destroy(nodes);
}

static void ask_for_pinned(void)
{
	MARK_COLLECTION(nodes, .flags = MARK_POOL_PINNED);
}

TEST(misuse_is_fatal)
{
	EXPECT_TRUE(aborts_with(ask_for_pinned, "nodes: flags 0x2 are not"));
	EXPECT_TRUE(aborts_with(free_to_another, "\"others\""));
	EXPECT_TRUE(aborts_with(destroy_early, "ends with its block"));
}

static void count_call(struct mark_pool *pool, size_t bytes, const char *why)
{
	strcat(order, bytes ? "r" : "u");
}

static void take_from_default(void *unused)
{
	mark_alloc(mark_default_pool(), 100);
}

TEST(the_hook_hears_each_failure_once)
{
	MARK_COLLECTION(nodes);

	mark_set_storage_hook(count_call);
	counter.budget = 1;
	EXPECT_TRUE(mark_call_guarded(take_from_default, NULL, NULL));
	EXPECT_STREQ("r", order);
	EXPECT_EQ(-EOPNOTSUPP, mark_pool_seal(nodes, MARK_SEAL_WRITE));
	EXPECT_EQ(-EOPNOTSUPP,
		  mark_pool_seal(mark_default_pool(), MARK_SEAL_ALLOC));
	EXPECT_STREQ("ruu", order);
}

TEST(the_default_collection_counts_its_objects)
{
	struct mark_pool *objects = mark_default_collection();
	char *first = mark_alloc_aligned(objects, 100, 256);

	EXPECT_EQ(0, (uintptr_t)first % 256);
	mark_free(objects, mark_alloc(objects, 20));
	EXPECT_EQ(100, stats_of(objects).used);
	EXPECT_EQ(120, stats_of(objects).peak);
	mark_free(objects, first);
	EXPECT_EQ(0, counter.bytes);
}

TEST_HARNESS_MAIN
