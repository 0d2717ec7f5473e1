/* SPDX-License-Identifier: GPL-2.0-only */
/* What the C twin draws and prints with; support.adb is the same in Ada. */
#ifndef TWIN_H
#define TWIN_H

#include <mark/repr.h>

#include "../../seeded.h"

static uint64_t state;

/* One draw in four is an end of the range. */
static mark_wide_t draw(mark_wide_t first, mark_wide_t last)
{
	const uint64_t choice = seeded_next(&state) % 8;

	if (choice < 2)
		return choice ? last : first;
	return first + seeded_next(&state) % (last - first + 1);
}

static int hash(const char *text)
{
	int sum = 0;

	while (*text)
		sum = (sum * 131 + *text++) % 1000003;
	return sum;
}

static int64_t double_bits(double real)
{
	int64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

static void show(const char *label, mark_wide_t number)
{
	printf("%s % .0Lf\n", label, (long double)number);
}

static void dump(const char *label, const uint8_t *bytes, size_t length)
{
	printf("%s", label);
	for (size_t i = 0; i < length; i++)
		printf(" %d", bytes[i]);
	putchar('\n');
}

#define SHOW(label, number)                    \
	MARK_TRY {                             \
		show(label, number);           \
	}                                      \
	MARK_CATCH(mark_constraint_error, e) { \
		printf("%s refused\n", label); \
	}                                      \
	MARK_END

#endif /* TWIN_H */
