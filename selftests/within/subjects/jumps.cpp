// SPDX-License-Identifier: GPL-2.0-only
// jumps WAY [DEPTH]: leaves process() in that way. Sizes under 20 are inside it.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <execinfo.h>
#include <pthread.h>

#define APART extern "C" __attribute__((noinline))

static void *volatile kept;
static const char *way;
static jmp_buf outer, inner;
static int depth_of_stack, recursions = 1;

struct Guard {
	size_t size;

	~Guard()
	{
		kept = malloc(size);
	}
};

APART void bounce(void)
{
	longjmp(inner, 1);
}

APART void process(int levels)
{
	void *frames[64];

	if (levels)
		process(levels - 1);
	if (!strcmp(way, "longjmp"))
		longjmp(outer, 1);
	Guard guard{ 10 + (size_t) !!levels };
	if (!strcmp(way, "throw"))
		throw 'x';
	if (!strcmp(way, "exit"))
		pthread_exit(nullptr);
	if (!strcmp(way, "bounce") && !setjmp(inner))
		bounce();
	if (!strcmp(way, "backtrace"))
		depth_of_stack = backtrace(frames, 64);
}

// With a frame so large, the old return address is still there, deep inside it.
APART void afterwards(void)
{
	volatile char room[4096];

	room[0] = 0;
	kept = malloc(21 + room[0]);
}

APART void attempt(void)
{
	try {
		Guard guard{ 20 };

		process(recursions);
	} catch (char) {
		puts("caught");
	}
}

static void *work(void *)
{
	for (volatile int round = 0; round < 2; round++) {
		if (!setjmp(outer))
			attempt();
		afterwards();
	}
	return nullptr;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	way = argv[1];
	if (argc > 2)
		recursions = atoi(argv[2]);
	pthread_create(&thread, nullptr, work, nullptr);
	pthread_join(thread, nullptr);
	printf("done %d\n", depth_of_stack > 4);
}
