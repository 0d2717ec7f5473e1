// SPDX-License-Identifier: GPL-2.0-only
/*
 * The unwinder on random tables and stacks, and the table compiler on damaged
 * call frame information. The sanitizers watch each access.
 * Runs on: host asan arm64
 */
#include <common/unwind.h>

#include "kselftest_harness.h"
#include "seeded.h"
#include "unwind/image.h"

#define STACK 0x7ffc0000ULL
#define WORDS 1024
#define CODE 0x400000ULL
#define OBJECTS 4
#define LENGTH 4096
#define ROWS 32

static __u64 stack[WORDS];
static unsigned long reads;

static inline int markpool_stack_read(__u64 address, __u64 *word)
{
	reads++;
	if (address - STACK > sizeof(stack) - sizeof(*word))
		return 0;
	memcpy(word, (const char *)stack + (address - STACK), sizeof(*word));
	return 1;
}

/* Mostly plausible, so that the unwinder gets some way. */
static __u64 random_word(uint64_t *seed)
{
	switch (seeded_below(seed, 8)) {
	case 0:
		return seeded_next(seed) >> seeded_below(seed, 64);
	case 1:
	case 2:
		return STACK + 8 * seeded_below(seed, WORDS);
	default:
		return CODE + seeded_below(seed, (OBJECTS + 1) * LENGTH);
	}
}

static struct markpool_row random_row(uint64_t *seed, __u32 start)
{
	__u32 rule = seeded_below(seed, 2) ? MARKPOOL_RULE_SP :
					     seeded_below(seed, 10);

	if (!seeded_below(seed, 16))
		return (struct markpool_row){ seeded_next(seed),
					      seeded_next(seed),
					      (__s16)seeded_next(seed),
					      (__s16)seeded_next(seed) };
	return (struct markpool_row){
		start, MARKPOOL_RULE(rule, 8 * seeded_below(seed, 8)),
		(__s16)-seeded_below(seed, 4), (__s16)-seeded_below(seed, 4)
	};
}

/* The caches stay from the last map: they must do no harm. */
static void randomise(struct markpool_codemap *map, uint64_t *seed)
{
	const struct markpool_object object = { .length = LENGTH };

	map->nr_objects = 0;
	for (int i = 0; i < OBJECTS; i++) {
		__u32 count = seeded_below(seed, ROWS);
		struct markpool_row *rows = malloc(count * sizeof(*rows) ?: 1);

		for (__u32 row = 0; row < count; row++)
			rows[row] = random_row(seed, row * LENGTH / count);
		free((void *)map->objects[i].rows);
		markpool_codemap_add(map, &object, rows, count);
		markpool_codemap_place(map, i,
				       seeded_below(seed, 8) ?
					       CODE + i * LENGTH :
					       random_word(seed));
	}
	for (int i = 0; i < WORDS; i++)
		stack[i] = random_word(seed);
}

static bool is_sound(__u64 frame, bool last)
{
	switch (MARKPOOL_FRAME_KIND(frame)) {
	case MARKPOOL_KIND_CODE:
		return MARKPOOL_CODE_OBJECT(frame) < OBJECTS &&
		       MARKPOOL_CODE_VADDR(frame) < LENGTH;
	case MARKPOOL_KIND_ADDRESS:
		return !last;
	default:
		return last && frame == MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0);
	}
}

TEST(unwinder_is_bounded_on_any_table_and_stack)
{
	static struct markpool_codemap map;
	unsigned int deepest = 0, whole = 0;
	uint64_t seed = 1;

	for (uint64_t i = 0; i < seeded_rounds(200000, 50000000); i++) {
		unsigned int max = 1 + seeded_below(&seed, 64), depth;
		__u64 *frames = malloc(max * sizeof(*frames));
		struct markpool_cursor start = { .sp = STACK };

		if (i % 100 == 0)
			randomise(&map, &seed);
		start.pc = random_word(&seed);
		start.fp.value = random_word(&seed);
		start.aux.value = random_word(&seed);
		reads = 0;
		depth = markpool_unwind(&map, &start, frames, max);
		ASSERT_TRUE(depth >= 1 && depth <= max && reads <= 4UL * max);
		for (unsigned int at = 0; at < depth; at++)
			ASSERT_TRUE(is_sound(frames[at], at == depth - 1));
		whole += MARKPOOL_FRAME_KIND(frames[depth - 1]) !=
			 MARKPOOL_KIND_CUT;
		deepest = depth > deepest ? depth : deepest;
		free(frames);
	}
	EXPECT_GT(deepest, 8);
	EXPECT_GT(whole, 1000);
}

static int read_program(struct dl_phdr_info *info, size_t size, void *image)
{
	(void)size;
	return mark_image_read(image, info);
}

/* The segment has the sanitizer's own guard zones in it. */
static __attribute__((no_sanitize("address"))) void
copy_segment(uint8_t *to, const volatile uint8_t *from, size_t bytes)
{
	while (bytes--)
		*to++ = *from++;
}

/* What the module asks of a table. */
static bool is_acceptable(const struct markpool_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((__u8)rows[i].rule > MARKPOOL_RULE_DETOUR ||
		    (i && rows[i].start <= rows[i - 1].start))
			return false;
	return true;
}

TEST(compiler_gives_a_sorted_table_from_damaged_input)
{
	static struct markpool_row rows[1 << 14];
	struct mark_image image;
	uint64_t seed = 2;
	size_t whole;

	ASSERT_TRUE(dl_iterate_phdr(read_program, &image));
	whole = image.cfi.high - image.cfi.header;
	ASSERT_GT(mark_cfi_compile(&image.cfi, rows, 0), 50);

	for (uint64_t i = seeded_rounds(5000, 2000000); i; i--) {
		size_t bytes = i % 8 ? whole : 1 + seeded_below(&seed, whole);
		size_t reach = bytes < 8192 ? bytes : 8192, count;
		struct mark_cfi cfi = image.cfi;
		uint8_t *copy = malloc(reach);

		copy_segment(copy, cfi.header, reach);
		cfi.code += (uintptr_t)copy - (uintptr_t)cfi.header;
		cfi.header = copy;
		cfi.low = copy;
		cfi.high = copy + reach;
		for (uint64_t n = seeded_size(&seed, 9); n; n--)
			copy[seeded_below(&seed, reach)] = seeded_next(&seed);
		count = mark_cfi_compile(&cfi, rows, ARRAY_SIZE(rows));
		ASSERT_LE(count, ARRAY_SIZE(rows));
		ASSERT_TRUE(is_acceptable(rows, count));
		free(copy);
	}
}

TEST_HARNESS_MAIN
