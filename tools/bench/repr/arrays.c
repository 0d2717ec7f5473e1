// SPDX-License-Identifier: MIT
/* Packed arrays beside GNAT's, which packed_arrays.adb has. */
#include <err.h>

#include <mark/repr.h>

#include "bench.h"

#define COUNT 4096
#define PASSES 100

struct loops {
	uint32_t (*get)(const uint32_t *indexes);
	void (*set)(const uint32_t *indexes, const uint32_t *values);
};

void gnat_find_loops(int bits, struct loops *found);

#define SIZED(bits)                                                          \
	MARK_ARRAY(u##bits, unsigned, COUNT, bits, MARK_LOW_ORDER_FIRST);    \
	static struct u##bits table##bits;                                   \
	static uint32_t get##bits(const uint32_t *indexes)                   \
	{                                                                    \
		uint32_t sum = 0;                                            \
		for (int i = 0; i < COUNT; i++)                              \
			sum += u##bits##_get(&table##bits, indexes[i]);      \
		return sum;                                                  \
	}                                                                    \
	static void set##bits(const uint32_t *indexes, const uint32_t *from) \
	{                                                                    \
		for (int i = 0; i < COUNT; i++)                              \
			u##bits##_set(&table##bits, indexes[i], from[i]);    \
	}                                                                    \
	static const struct loops loops##bits = { get##bits, set##bits }

SIZED(1);
SIZED(3);
SIZED(4);
SIZED(12);
SIZED(17);
SIZED(31);

/* The random indexes change with each pass, or branches would be learnt. */
static uint32_t indexes[COUNT * 16], values[COUNT];
static size_t stride;

static const uint32_t *indexes_of(int pass)
{
	return &indexes[pass % 16 * stride];
}

static double time_get(const void *input)
{
	const struct loops *loops = input;
	const uint64_t start = bench_now_ns();

	for (int pass = 0; pass < PASSES; pass++)
		bench_keep(loops->get(indexes_of(pass)));
	return (double)(bench_now_ns() - start) / PASSES / COUNT;
}

static double time_set(const void *input)
{
	const struct loops *loops = input;
	const uint64_t start = bench_now_ns();

	for (int pass = 0; pass < PASSES; pass++)
		loops->set(indexes_of(pass), values);
	return (double)(bench_now_ns() - start) / PASSES / COUNT;
}

static void compare(int bits, const struct loops *ours, bool set, bool random)
{
	struct loops gnat;
	const struct bench_case cases[] = {
		{ "markpool", set ? time_set : time_get, ours },
		{ "GNAT", set ? time_set : time_get, &gnat },
	};
	char workload[32];

	gnat_find_loops(bits, &gnat);
	stride = random ? COUNT : 0;
	for (size_t i = 0; i < BENCH_COUNT(indexes); i++)
		indexes[i] = (random ? (size_t)lrand48() : i) % COUNT;
	for (size_t i = 0; i < COUNT; i++)
		values[i] = (uint32_t)mrand48() >> (32 - bits);

	ours->set(indexes, values);
	gnat.set(indexes, values);
	if (ours->get(indexes) != gnat.get(indexes))
		errx(1, "the arrays of %d bits differ", bits);

	snprintf(workload, sizeof(workload), "%d-bit %s, %s", bits,
		 set ? "set" : "get", random ? "random" : "in order");
	bench_compare("array", workload, "ns", cases, BENCH_COUNT(cases));
}

static void compare_all(int bits, const struct loops *ours)
{
	compare(bits, ours, false, true);
	compare(bits, ours, true, true);
	compare(bits, ours, true, false);
}

int main(void)
{
	compare_all(1, &loops1);
	compare_all(3, &loops3);
	compare_all(4, &loops4);
	compare_all(12, &loops12);
	compare_all(17, &loops17);
	compare_all(31, &loops31);
	return 0;
}
