// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frees 32 MiB in pieces, and says what became of the last piece's pages. With an
 * argument, it first asks for a real-time policy as a library's constructor might.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PIECES 32
#define MiB (1 << 20)

static void ask_early(int argc)
{
	pthread_attr_t attr;

	if (argc > 1 && (pthread_attr_init(&attr) ||
			 pthread_attr_setschedpolicy(&attr, SCHED_FIFO)))
		abort();
}

static void (*const early)(int argc)
	__attribute__((section(".preinit_array"), used)) = ask_early;

int main(void)
{
	void *blocks[PIECES];
	unsigned char resident;

	for (int i = 0; i < PIECES; i++)
		blocks[i] = memset(valloc(MiB), 1, MiB);
	for (int i = PIECES; i--;)
		free(blocks[i]);
	return mincore(blocks[PIECES - 1], 1, &resident) ||
	       puts(resident & 1 ? "kept" : "given back") < 0;
}
