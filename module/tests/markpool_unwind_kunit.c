// SPDX-License-Identifier: GPL-2.0-only
/* The unwinder, one rule at a time, on a stack that the test lays out. */
#include <kunit/test.h>
#include <linux/module.h>
#include <common/unwind.h>

#define STACK 0x7000000ULL
#define CODE 0x400000ULL
#define VADDR 0x1000
#define DEPTH 8

/* The function at OUTER is the outermost, and each test defines INNER. */
#define INNER 0x000
#define OUTER 0x100
#define RETURN_TO_OUTER (CODE + OUTER + 5)

#define FRAME(offset) MARKPOOL_CODE(0, VADDR + (offset))
#define CUT MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0)
#define WORD(index) (STACK + 8 * (index))

/* Where a call leaves the return address, which arm64's rows have to say. */
#define RETURN_SLOT (MARKPOOL_HAS_LINK_REGISTER ? -1 : 0)

static u64 stack[128];
static u64 frames[DEPTH];
static struct markpool_row rows[2];
static struct markpool_codemap map;

static inline int markpool_stack_read(u64 address, u64 *word)
{
	if (address - STACK >= sizeof(stack))
		return 0;
	*word = stack[(address - STACK) / 8];
	return 1;
}

static int reset(struct kunit *test)
{
	const struct markpool_object object = { .vaddr = VADDR,
						.length = 0x200 };

	memset(stack, 0, sizeof(stack));
	memset(&map, 0, sizeof(map));
	rows[1] = (struct markpool_row){ OUTER, MARKPOOL_RULE_END };
	markpool_codemap_add(&map, &object, rows, ARRAY_SIZE(rows));
	markpool_codemap_place(&map, 0, CODE);
	return 0;
}

static unsigned int unwind(u32 rule, u32 offset, struct markpool_cursor at)
{
	rows[0] = (struct markpool_row){ INNER, MARKPOOL_RULE(rule, offset),
					 .aux = RETURN_SLOT };
	/* Placing the object makes the map forget the old row. */
	markpool_codemap_place(&map, 0, map.objects[0].start);
	at.pc = at.pc ?: CODE + INNER;
	at.sp = STACK;
	return markpool_unwind(&map, &at, frames, DEPTH);
}

#define UNWIND(rule, offset, ...)            \
	unwind(MARKPOOL_RULE_##rule, offset, \
	       (struct markpool_cursor){ __VA_ARGS__ })

static void expect_two(struct kunit *test, unsigned int depth, u64 second)
{
	KUNIT_EXPECT_EQ(test, depth, 2);
	KUNIT_EXPECT_EQ(test, frames[1], second);
}

static void each_base_register_finds_the_caller(struct kunit *test)
{
	stack[9] = RETURN_TO_OUTER;
	expect_two(test, UNWIND(SP, 80), FRAME(OUTER + 4));
	KUNIT_EXPECT_EQ(test, frames[0], FRAME(INNER));
	expect_two(test, UNWIND(FP, 16, .fp.value = WORD(8)), FRAME(OUTER + 4));
	expect_two(test, UNWIND(AUX, 32, .aux.value = WORD(6)),
		   FRAME(OUTER + 4));
	expect_two(test, UNWIND(NONE, 0, .fp.value = WORD(8)),
		   FRAME(OUTER + 4));
	stack[3] = WORD(10);
	expect_two(test, UNWIND(REALIGNED, 8, .fp.value = WORD(4)),
		   FRAME(OUTER + 4));
}

static void plt_entry_has_pushed_from_its_offset_on(struct kunit *test)
{
	stack[0] = RETURN_TO_OUTER;
	stack[1] = RETURN_TO_OUTER + 1;
	expect_two(test, UNWIND(PLT, 11, .pc = CODE + 26), FRAME(OUTER + 4));
	expect_two(test, UNWIND(PLT, 11, .pc = CODE + 27), FRAME(OUTER + 5));
}

static void interrupted_address_is_not_moved_back(struct kunit *test)
{
	stack[MARKPOOL_SIGNAL_PC / 8] = CODE + OUTER;
	expect_two(test, UNWIND(SIGNAL, 0), FRAME(OUTER));
}

static void return_address_belongs_to_the_call_before_it(struct kunit *test)
{
	stack[0] = CODE + OUTER;
	stack[1] = RETURN_TO_OUTER;
	KUNIT_EXPECT_EQ(test, UNWIND(SP, 8), 3);
	KUNIT_EXPECT_EQ(test, frames[1], FRAME(OUTER - 1));
}

static void bad_stack_is_cut(struct kunit *test)
{
	expect_two(test, UNWIND(SP, 0), CUT);
	expect_two(test, UNWIND(SP, sizeof(stack) + 8), CUT);
	expect_two(test, UNWIND(NONE, 0, .fp.value = STACK - 16), CUT);
	expect_two(test, UNWIND(CUT, 0), CUT);
}

static void kernel_address_is_never_recorded(struct kunit *test)
{
	stack[0] = (unsigned long)test;
	if (!MARKPOOL_HAS_LINK_REGISTER)
		expect_two(test, UNWIND(SP, 8), CUT);
	KUNIT_EXPECT_EQ(test, UNWIND(SP, 8, .pc = (unsigned long)test), 1);
	KUNIT_EXPECT_EQ(test, frames[0], CUT);
}

static void endless_stack_stops_at_the_limit(struct kunit *test)
{
	stack[MARKPOOL_SIGNAL_PC / 8] = CODE + INNER;
	stack[MARKPOOL_SIGNAL_SP / 8] = STACK;
	KUNIT_EXPECT_EQ(test, UNWIND(SIGNAL, 0), DEPTH);
	KUNIT_EXPECT_EQ(test, frames[DEPTH - 1], CUT);
}

static void unloaded_object_leaves_the_cache(struct kunit *test)
{
	UNWIND(END, 0);
	KUNIT_EXPECT_EQ(test, frames[0], FRAME(INNER));
	markpool_codemap_place(&map, 0, 0);
	expect_two(test, UNWIND(END, 0), CUT);
	KUNIT_EXPECT_EQ(test, frames[0],
			MARKPOOL_FRAME(MARKPOOL_KIND_ADDRESS, CODE + INNER));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_base_register_finds_the_caller),
	KUNIT_CASE(plt_entry_has_pushed_from_its_offset_on),
	KUNIT_CASE(interrupted_address_is_not_moved_back),
	KUNIT_CASE(return_address_belongs_to_the_call_before_it),
	KUNIT_CASE(bad_stack_is_cut),
	KUNIT_CASE(kernel_address_is_never_recorded),
	KUNIT_CASE(endless_stack_stops_at_the_limit),
	KUNIT_CASE(unloaded_object_leaves_the_cache),
	{}
};

static struct kunit_suite suite = {
	.name = "markpool_unwind",
	.init = reset,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of markpool's unwinder");
MODULE_LICENSE("GPL");
