// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unwinds at every instruction of some calls, on x86-64. Prints how many stacks
 * were cut short or lacked the caller. Tests build it in several ways.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"
#include "unwind/unwind.h"

#define MAX 64

/* The frames from main() outwards, and how many there are. */
static __u64 outer[MAX];
static unsigned int outer_depth;
static volatile unsigned int steps, bad_steps;
static volatile sig_atomic_t stepping;

NAMED(note_callers, void)
{
	outer_depth = mark_backtrace(outer, MAX, __builtin_return_address(0));
	NO_TAIL_CALL();
}

/* Frames of one function differ in little more than their lowest bits. */
static bool is_in_main(__u64 frame)
{
	return frame - outer[0] < 64;
}

static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	const greg_t trap_flag = 0x100;
	__u64 frames[MAX];
	unsigned int depth = mark_backtrace(frames, MAX, NULL);

	*flags = stepping ? *flags | trap_flag : *flags & ~trap_flag;
	steps++;
	if (depth < outer_depth || !is_in_main(frames[depth - outer_depth]) ||
	    MARKPOOL_FRAME_KIND(frames[depth - 1]) == MARKPOOL_KIND_CUT)
		bad_steps++;
}

NAMED(large, void)
{
	char frame[100000];

	/* The first call is bound lazily, and the second is not. */
	frame[0] = getppid() + getppid();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

NAMED(work, void)
{
	stepping = 1;
	raise(SIGTRAP);
	large();
	stepping = 0;
}

NAMED(set_up, void)
{
	static char room[1 << 16];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	struct sigaction action = { .sa_sigaction = on_step,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };

	if (mark_objects_refresh() || sigaltstack(&stack, NULL) ||
	    sigaction(SIGTRAP, &action, NULL))
		abort();
}

NAMED(report, void)
{
	printf("%u of %u\n", bad_steps, steps);
}

int main(void)
{
	set_up();
	note_callers();
	work();
	report();
	return 0;
}
