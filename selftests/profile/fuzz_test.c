// SPDX-License-Identifier: GPL-2.0-only
/*
 * The unwinder on random tables and stacks, and the table compiler on damaged
 * call frame information. The sanitizers watch each access.
 * Runs on: host asan arm64
 */
#include <common/unwind.h>

#include "kselftest_harness.h"
#include "seeded.h"
#include "unwind/debug_frame.h"
#include "unwind/dwarf.h"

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

	for (uint64_t i = 0; i < seeded_rounds(200000, 10000000); i++) {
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
		ASSERT_TRUE(depth >= 1 && depth <= max && reads <= 8UL * max);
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

	for (uint64_t i = seeded_rounds(5000, 400000); i; i--) {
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

/* A CIE of version 4, and an FDE for 16 bytes of code at 0x100. */
static const struct {
	uint32_t cie_length, id;
	uint8_t common[16];
	uint32_t fde_length, cie;
	uint64_t address, size;
	uint8_t instructions[8];
} described = {
	20,
	UINT32_MAX,
	{ 4, 0, 8, 0, 1, 0x78, REG_RETURN, CFA_DEF_CFA, REG_SP, 8,
	  CFA_OFFSET + REG_RETURN, 1 },
	28,
	0,
	0x100,
	16,
	{ CFA_ADVANCE_LOC + 1, CFA_DEF_CFA_OFFSET, 16 },
};

TEST(debug_frame_gives_a_sorted_table_in_any_order_and_when_damaged)
{
	struct mark_debug_function
		functions[64 * sizeof(described) / MARK_SMALLEST_FDE];
	struct mark_image image = { .cfi.length = 1 << 12, .cfi.entry = -1 };
	const size_t size = 64 * sizeof(described);
	struct mark_debug_frame *debug = &image.cfi.debug;
	struct markpool_row rows[1024];
	uint8_t *bytes = malloc(size);
	uint64_t seed = 3;

	for (uint64_t i = 0; i < seeded_rounds(5000, 400000); i++) {
		size_t count;

		for (uint64_t at = 0; at < 64; at++) {
			uint8_t *copy = bytes + at * sizeof(described);
			uint64_t address = 0x100 + at * 37 % 64 * 16;

			memcpy(copy, &described, sizeof(described));
			memcpy(copy + offsetof(typeof(described), address),
			       &address, sizeof(address));
		}
		for (uint64_t n = i % 16; n; n--)
			bytes[seeded_below(&seed, size)] = seeded_next(&seed);
		*debug = (struct mark_debug_frame){ .bytes = bytes,
						    .size = size,
						    .functions = functions };
		debug->count = mark_debug_frame_index(debug, &image, functions);
		count = mark_cfi_compile(&image.cfi, rows, ARRAY_SIZE(rows));
		ASSERT_LE(count, ARRAY_SIZE(rows));
		ASSERT_TRUE(is_acceptable(rows, count));
		if (i % 16 == 0)
			ASSERT_EQ(2 * 64 + 1, count);
	}
	free(bytes);
}

TEST_HARNESS_MAIN
