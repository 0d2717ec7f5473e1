// SPDX-License-Identifier: GPL-2.0-only
// A plug-in whose callback does as it is told. Each allocation has its own size.
#include <cstdlib>
#include <cstring>
#include <sys/syscall.h>
#include <time.h>

#define APART __attribute__((noinline))

static void *volatile kept;
static char fresh[64 << 12];

namespace dsp
{
template <typename Sample> struct Filter {
	Sample gain = 1;

	APART void tick(Sample *sample)
	{
		kept = malloc(11);
		*sample *= gain;
	}
	APART void tick(int)
	{
		kept = malloc(12);
	}
};
} // namespace dsp

struct Voice {
	int size, unused;
};

extern "C" {
// The compiler passes the one member that is used, and renames the function.
static APART void render(const Voice *voice)
{
	kept = malloc(voice->size);
}

static inline __attribute__((always_inline)) void mix(void)
{
	kept = malloc(14);
}

static void run(const char *what, int cycle)
{
	const timespec nap = { 0, 20000000 };
	const Voice voice = { 13 + cycle / 100, 0 };
	dsp::Filter<float> filter;
	float sample = 1;
	long result = SYS_nanosleep;

	if (!strcmp(what, "names")) {
		filter.tick(&sample);
		filter.tick(cycle);
		render(&voice);
		mix();
	} else if (!strcmp(what, "touch")) {
		*(volatile char *)&fresh[(cycle + 1) << 14] = 1;
	} else if (!strcmp(what, "nap")) {
		asm volatile("syscall"
			     : "+a"(result)
			     : "D"(&nap), "S"(0)
			     : "rcx", "r11", "memory");
	} else if (!strcmp(what, "tail")) {
		free(kept);
	}
}

void (*connect(void))(const char *, int)
{
	kept = malloc(15);
	return run;
}
}
