// SPDX-License-Identifier: GPL-2.0-only
/*
 * Records, arrays and mapped objects: the bits that they touch, and no others.
 * Runs on: host asan arm64
 */
#include <math.h>

#include "raises.h"
#include "seeded.h"

#define MODES(X) X(REVERSE, -2) X(FORWARD, 1)
MARK_ENUM(mode, MODES);
MARK_RANGE(percent, 0, 100);
MARK_RANGE(nothing, 0, 0);

#define FLAGS(X) X(mode, mode) X(none, nothing) X(on, bool) X(level, percent)
MARK_PACKED_RECORD(flags, FLAGS, MARK_HIGH_ORDER_FIRST);

#define FRAME(X)                     \
	X(flags, flags, 0, 0, 9)     \
	X(trim, signed, 1, 2, 6)     \
	X(stamp, uint64_t, 1, 7, 70) \
	X(ready, bool, 9, 7, 15)     \
	X(gain, float, 11, 0, 31)
MARK_RECORD(frame, FRAME, 120, MARK_HIGH_ORDER_FIRST);

MARK_PACKED_ARRAY(levels, percent, 3, MARK_LOW_ORDER_FIRST);
MARK_ARRAY(samples, signed, 3, 12, MARK_HIGH_ORDER_FIRST);
MARK_ARRAY(history, flags, 2, 16, MARK_HIGH_ORDER_FIRST);

MARK_MAPPED(port, struct history, 16);
MARK_AT(first_port, port, 0x1002);

#define EXPECT_BYTES(object, text) \
	EXPECT_EQ(0, memcmp(&(object), text, sizeof(object)))

static void model_set(uint8_t *bytes, struct mark_place place, uint64_t value)
{
	const bool low_first = place.order == MARK_LOW_ORDER_FIRST;

	for (size_t i = 0; i < place.bits; i++, value >>= 1) {
		size_t at = place.offset + (low_first ? i : place.bits - 1 - i);
		int bit = low_first ? 1 << at % 8 : 0x80 >> at % 8;

		bytes[at / 8] = (bytes[at / 8] & ~bit) | (value & 1 ? bit : 0);
	}
}

/* The object has a block of its own, so that ASan sees any access past it. */
static bool agrees_with_model(struct mark_place place)
{
	static uint64_t seed;
	const uint64_t value = seeded_next(&seed);
	uint8_t *bytes = malloc(place.room), model[32];
	bool same;

	for (size_t i = 0; i < place.room; i++)
		model[i] = seeded_next(&seed);
	memcpy(bytes, model, place.room);
	model_set(model, place, value);
	mark_bits_set(bytes, place, value);
	same = !memcmp(bytes, model, place.room) &&
	       mark_bits_get(bytes, place) ==
		       (value & mark_bits_mask(place.bits));
	free(bytes);
	return same;
}

static bool agrees_at_each_offset(size_t room, size_t bits,
				  enum mark_bit_order order)
{
	bool same = true;

	for (size_t at = 0; at + bits <= room * 8; at++)
		same &= agrees_with_model(mark_place_at(room, at, bits, order));
	for (size_t i = 0; i < room * 8 / bits; i++)
		same &= agrees_with_model(
			mark_repr_element(room, i, bits, order));
	return same;
}

TEST(every_place_agrees_with_a_model_of_single_bits)
{
	for (size_t room = 1; room <= 25; room++) {
		for (size_t bits = 1; bits <= 64; bits++) {
			ASSERT_TRUE(agrees_at_each_offset(
				room, bits, MARK_LOW_ORDER_FIRST));
			ASSERT_TRUE(agrees_at_each_offset(
				room, bits, MARK_HIGH_ORDER_FIRST));
		}
	}
}

TEST(components_lie_where_their_clauses_say)
{
	struct frame frame = {};
	struct flags flags = {};

	flags_set_mode(&flags, REVERSE);
	flags_set_level(&flags, 99);
	EXPECT_EQ(10, flags_size);
	EXPECT_BYTES(flags, "\x98\xc0");

	frame_set_trim(&frame, -16);
	frame_set_flags(&frame, flags);
	frame_set_stamp(&frame, 0x8000000000000001);
	frame_set_ready(&frame, true);
	frame_set_gain(&frame, -2);
	EXPECT_BYTES(frame, "\x98\xe1\0\0\0\0\0\0\0\x02\x01\xc0\0\0\0");

	flags = frame_get_flags(&frame);
	EXPECT_BYTES(flags, "\x98\xc0");
	EXPECT_EQ(REVERSE, flags_get_mode(&flags));
	EXPECT_EQ(0, flags_get_none(&flags));
	EXPECT_EQ(-16, frame_get_trim(&frame));
	EXPECT_EQ(0x8000000000000001, frame_get_stamp(&frame));
	EXPECT_TRUE(frame_get_gain(&frame) == -2);
	EXPECT_TRUE(frame_valid(&frame));
}

TEST(refused_value_changes_nothing)
{
	static const struct frame zero;
	static struct frame frame;

	EXPECT_EQ(-ERANGE, frame_try_set_trim(&frame, -17));
	EXPECT_EQ(-ERANGE, frame_try_set_trim(&frame, UINT64_MAX));
	EXPECT_EQ(-ERANGE, frame_try_set_stamp(&frame, -1));
	EXPECT_RAISES("frame_set_trim: 16 is not in -16 .. 15",
		      frame_set_trim(&frame, 16));
	EXPECT_RAISES("frame_set_gain: 1e+39 is too large for a float",
		      frame_set_gain(&frame, 1e39));
	EXPECT_BYTES(frame, &zero);
	EXPECT_EQ(0, frame_try_set_gain(&frame, INFINITY));
}

TEST(invalid_bits_are_refused_when_read)
{
	struct frame frame = { { 0x40 } };
	static const struct flags flags = { { 0x5f, 0xc0 } };
	bool ready = false;

	EXPECT_TRUE(frame_valid(&frame));
	frame.bytes[10] = 3;
	EXPECT_EQ(-ERANGE, frame_try_get_ready(&frame, &ready));
	EXPECT_FALSE(ready);
	EXPECT_FALSE(frame_valid(&frame));

	frame.bytes[10] = 1;
	frame_set_flags(&frame, flags);
	EXPECT_FALSE(frame_valid(&frame));
	EXPECT_RAISES("flags_get_level: 127 is not in 0 .. 100",
		      flags_get_level(&flags));
}

TEST(array_checks_index_and_value)
{
	static struct samples samples;
	static struct levels levels;

	samples_set(&samples, 0, -2048);
	samples_set(&samples, 2, 0x123);
	EXPECT_BYTES(samples, "\x80\0\0\x12\x30");
	EXPECT_EQ(-2048, samples_get(&samples, 0));
	EXPECT_EQ(-ERANGE, samples_try_set(&samples, 0x100000000, 0));
	EXPECT_EQ(-ERANGE, samples_try_set(&samples, 0, 2048));
	EXPECT_RAISES("levels_get: index -1 is not in 0 .. 2",
		      levels_get(&levels, -1));
	EXPECT_RAISES("levels_set: index 3 is not in 0 .. 2",
		      levels_set(&levels, 3, 0));

	EXPECT_TRUE(levels_valid(&levels));
	levels.bytes[2] = 0x1f;
	EXPECT_FALSE(levels_valid(&levels));
}

TEST(array_holds_records)
{
	const struct flags flags = { { 0x40, 0x7f } };
	struct history history = {};

	history_set(&history, 1, flags);
	EXPECT_BYTES(history, "\0\0\x40\x40");
	EXPECT_FALSE(history_valid(&history));
	history_set(&history, 0, history_get(&history, 1));
	EXPECT_TRUE(history_valid(&history));
}

TEST(mapped_object_lies_at_its_address)
{
	const struct history history = { { 1, 2, 3, 4 } };
	uint16_t memory[4] = {};
	volatile struct port *port = port_at(&memory[1]);
	struct history copy;

	port_write(port, history);
	EXPECT_BYTES(memory, "\0\0\1\2\3\4\0\0");
	memory[1] = 0;
	copy = port_read(port);
	EXPECT_BYTES(copy, "\0\0\3\4");
	EXPECT_EQ(0x1002, (uintptr_t)first_port);
}

TEST(misaligned_or_null_address_is_refused)
{
	volatile struct port *port = NULL;

	EXPECT_EQ(-EINVAL, port_try_at(NULL, &port));
	EXPECT_RAISES("port_at: 0x1001 is not aligned to 2 bytes",
		      port_at((void *)0x1001));
}

TEST_HARNESS_MAIN
