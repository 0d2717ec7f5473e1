// SPDX-License-Identifier: GPL-2.0-only
/*
 * fibers ORDER: each digit gives a turn to that fiber, of which 0 has the lower
 * stack. A fiber calls run(), which yields once. Sizes under 20 are inside that.
 */
#include <stdlib.h>
#include <ucontext.h>

#define NR_FIBERS 2

static ucontext_t host, fibers[NR_FIBERS];
static char stacks[NR_FIBERS][1 << 18];
static void *volatile kept;

static __attribute__((noipa)) void run(int own)
{
	swapcontext(&fibers[own], &host);
	kept = malloc(10 + own);
}

int main(int argc, char **argv)
{
	for (int at = 0; at < NR_FIBERS; at++) {
		getcontext(&fibers[at]);
		fibers[at].uc_stack =
			(stack_t){ stacks[at], 0, sizeof(stacks[at]) };
		fibers[at].uc_link = &host;
		makecontext(&fibers[at], (void (*)(void))run, 1, at);
	}
	for (const char *turn = argv[1]; *turn; turn++)
		swapcontext(&host, &fibers[*turn - '0']);
	kept = malloc(20);
	return 0;
}
