// SPDX-License-Identifier: GPL-2.0-only
/*
 * Building call trees.
 * Runs on: host asan tsan arm64
 */
#include <pthread.h>

#include <common/calltree.h>

#include "kselftest_harness.h"
#include "seeded.h"

#define THREADS 4
#define DEPTH 5
#define WIDTH 4
#define PATHS 1024

static struct markpool_tree *tree_create(__u32 capacity)
{
	struct markpool_tree *tree = calloc(1, MARKPOOL_TREE_BYTES(capacity));

	markpool_tree_init(tree, capacity);
	return tree;
}

/* A path's frames are the digits of its number. */
static __u32 add_path(struct markpool_tree *tree, unsigned int path)
{
	__u64 frames[DEPTH];

	for (int i = 0; i < DEPTH; i++, path /= WIDTH)
		frames[i] = MARKPOOL_CODE(0, path % WIDTH);
	return markpool_tree_stack(tree, 0, frames, DEPTH);
}

static unsigned int path_of(const struct markpool_tree *tree, __u32 node)
{
	const struct markpool_node *at = &tree->nodes[node];

	return node ? path_of(tree, at->parent) * WIDTH +
			       MARKPOOL_CODE_VADDR(at->frame) :
		      0;
}

static __u64 note(struct markpool_tree *tree, __u32 node, int kind)
{
	__u32 found = markpool_tree_note(tree, node, kind, 0);

	return MARKPOOL_FRAME_VALUE(tree->nodes[found].frame);
}

struct writer {
	pthread_t thread;
	struct markpool_tree *tree;
	uint64_t seed;
	uint64_t counts[PATHS];
};

static void *write_paths(void *argument)
{
	struct writer *writer = argument;

	for (uint64_t i = seeded_rounds(30000, 2000000); i; i--) {
		unsigned int path = seeded_below(&writer->seed, PATHS);
		__u32 node = add_path(writer->tree, path);

		markpool_tree_count(writer->tree, node, 1);
		markpool_tree_sum(writer->tree, node, MARKPOOL_NOTE_BYTES, 3);
		writer->counts[path]++;
	}
	return NULL;
}

TEST(racing_writers_lose_nothing)
{
	struct markpool_tree *tree = tree_create(1 << 14);
	static struct writer writers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		writers[i] = (struct writer){ .tree = tree, .seed = i };
		pthread_create(&writers[i].thread, NULL, write_paths,
			       &writers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(writers[i].thread, NULL);

	EXPECT_EQ(0, tree->nodes[0].count);
	for (__u32 i = 1; i < markpool_tree_size(tree); i++)
		ASSERT_LT(tree->nodes[i].parent, i);
	for (unsigned int path = 0; path < PATHS; path++) {
		__u32 node = add_path(tree, path);
		uint64_t count = 0;

		for (int i = 0; i < THREADS; i++)
			count += writers[i].counts[path];
		ASSERT_EQ(path, path_of(tree, node));
		ASSERT_EQ(count, tree->nodes[node].count);
		ASSERT_EQ(3 * count, note(tree, node, MARKPOOL_NOTE_BYTES));
	}
	free(tree);
}

TEST(full_tree_counts_drops_and_serves_known_paths)
{
	struct markpool_tree *tree = tree_create(MARKPOOL_MIN_NODES);
	unsigned int total = 0;

	for (unsigned int path = 0; path < PATHS; path++)
		markpool_tree_count(tree, add_path(tree, path), 1);
	EXPECT_EQ(MARKPOOL_MIN_NODES, markpool_tree_size(tree));
	for (__u32 i = 0; i < MARKPOOL_MIN_NODES; i++)
		total += tree->nodes[i].count;
	EXPECT_EQ(PATHS, total);
	EXPECT_GT(tree->nodes[0].count, PATHS - MARKPOOL_MIN_NODES);
	EXPECT_NE(MARKPOOL_NO_NODE, add_path(tree, 0));

	markpool_tree_count(tree, MARKPOOL_NO_NODE, UINT32_MAX);
	EXPECT_EQ(UINT32_MAX, tree->nodes[0].count);
	free(tree);
}

TEST(counts_carry_and_sums_saturate)
{
	struct markpool_tree *tree = tree_create(MARKPOOL_MIN_NODES);
	__u32 node = add_path(tree, 7);

	EXPECT_TRUE(markpool_tree_count(tree, node, UINT32_MAX));
	EXPECT_FALSE(markpool_tree_count(tree, node, 5));
	EXPECT_EQ(4, tree->nodes[node].count);
	EXPECT_EQ(1, note(tree, node, MARKPOOL_NOTE_CARRY));

	markpool_tree_sum(tree, node, MARKPOOL_NOTE_BYTES, 1);
	markpool_tree_sum(tree, node, MARKPOOL_NOTE_BYTES, SIZE_MAX);
	EXPECT_EQ((1ULL << 56) - 1, note(tree, node, MARKPOOL_NOTE_BYTES));
	free(tree);
}

TEST(first_note_stands)
{
	struct markpool_tree *tree = tree_create(MARKPOOL_MIN_NODES);
	__u32 node = add_path(tree, 7);

	markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST, 11);
	markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST, 22);
	EXPECT_EQ(11, note(tree, node, MARKPOOL_NOTE_FIRST));
	free(tree);
}

TEST(text_takes_seven_bytes_a_node)
{
	struct markpool_tree *tree = tree_create(MARKPOOL_MIN_NODES);

	EXPECT_EQ(0, markpool_tree_text(tree, 0, "", 16));
	EXPECT_EQ(2, markpool_tree_text(tree, 0, "abcdefg\xffij", 9));
	EXPECT_EQ(0x0367666564636261, tree->nodes[1].frame);
	EXPECT_EQ(0x03000000000069ff, tree->nodes[2].frame);
	free(tree);
}

TEST(a_name_is_its_text_whatever_follows_the_nul)
{
	struct markpool_tree *tree = calloc(1, MARKPOOL_TREE_BYTES(256));

	markpool_tree_init(tree, 256);
	for (int length = 0; length <= 16; length++) {
		char name[17] = "a\x01\x80\xff\x81gh\x01ijklm\x80o\x01";

		name[length] = '\0';
		EXPECT_EQ(markpool_tree_text(tree, 0, name, 16),
			  markpool_tree_name(tree, 0, name));
	}
	free(tree);
}

TEST(notes_of_one_node_have_slots_of_their_own)
{
	bool taken[2 * MARKPOOL_MIN_NODES] = { false };

	for (int kind = MARKPOOL_NOTE_CARRY; kind <= MARKPOOL_NOTE_TURNS;
	     kind++) {
		__u32 slot = markpool_tree_hash(5, MARKPOOL_FRAME(kind, 0)) %
			     ARRAY_SIZE(taken);

		EXPECT_FALSE(taken[slot]);
		taken[slot] = true;
	}
}

TEST_HARNESS_MAIN
