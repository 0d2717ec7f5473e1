// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a write to a register with flags sends to the device.
 *
 * Runs on: host asan arm64
 */
#include <kselftest_harness.h>
#include <mark/repr.h>

#define STATUS(X)                    \
	X(level, unsigned, 0, 0, 3)  \
	X(overrun, bool, 0, 4, 4)    \
	X(errors, unsigned, 0, 6, 9) \
	X(done, bool, 1, 2, 2)       \
	X(version, unsigned, 1, 4, 7)
#define ACCESS(X)                         \
	X(overrun, MARK_WRITE_1_TO_CLEAR) \
	X(errors, MARK_WRITE_1_TO_CLEAR)  \
	X(done, MARK_WRITE_0_TO_CLEAR)    \
	X(version, MARK_READ_ONLY)

MARK_RECORD(low, STATUS, 16, MARK_LOW_ORDER_FIRST);
MARK_RECORD(high, STATUS, 16, MARK_HIGH_ORDER_FIRST);
MARK_REGISTER(uart, low, 16, ACCESS);
MARK_REGISTER(spi, high, 16, ACCESS);

/* Level 3, overrun, errors 0b0101, done, version 10, and two reserved bits. */
#define PENDING 0xad73

TEST(a_write_clears_no_flag)
{
	uint16_t device = PENDING;
	struct low value = uart_read(uart_at(&device));

	low_set_level(&value, 9);
	uart_write(uart_at(&device), value);
	EXPECT_EQ(0x0c29, device);
	uart_write(uart_at(&device), (struct low){ { 0 } });
	EXPECT_EQ(0x0400, device);
}

TEST(acknowledging_clears_only_the_flags_that_were_seen)
{
	uint16_t device = PENDING;
	struct low seen = uart_read(uart_at(&device));

	uart_acknowledge(uart_at(&device), seen);
	EXPECT_EQ(0x0973, device);
	low_set_overrun(&seen, false);
	low_set_done(&seen, false);
	uart_acknowledge(uart_at(&device), seen);
	EXPECT_EQ(0x0d63, device);
}

TEST(one_flag_is_cleared_alone)
{
	uint16_t device = PENDING;

	uart_clear_overrun(uart_at(&device));
	EXPECT_EQ(0x0c33, device);
	device = PENDING;
	uart_clear_errors(uart_at(&device));
	EXPECT_EQ(0x0fe3, device);
	device = PENDING;
	uart_clear_done(uart_at(&device));
	EXPECT_EQ(0x0823, device);
}

TEST(the_record_gives_the_bit_order)
{
	uint16_t device = 0xffff;

	spi_clear_overrun(spi_at(&device));
	EXPECT_EQ(0xfc30, __builtin_bswap16(device));
}

TEST_HARNESS_MAIN
