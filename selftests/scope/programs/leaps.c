// SPDX-License-Identifier: GPL-2.0-only
/* leaps WAY: jumps in that way. Only sizes under 20 are to be findings. */
#include <mark.h>
#include <mark/rt.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static void *volatile kept;
static sigjmp_buf target;

static void allocate(void *size)
{
	kept = malloc((size_t)size);
}

static void jump(int unused)
{
	siglongjmp(target, 1);
}

/* The targets are in the same frame as the blocks, on either side of their start. */
static void leave_blocks(void)
{
	if (!sigsetjmp(target, 0)) {
		MARK_RT_SCOPE;

		jump(0);
	}
	kept = malloc(20);
	MARK_RT_SCOPE;

	if (!sigsetjmp(target, 0)) {
		MARK_ALLOW_SCOPE;

		jump(0);
	}
	kept = malloc(10);
	MARK_ALLOW_SCOPE;

	if (!sigsetjmp(target, 0))
		jump(0);
	kept = malloc(21);
}

static void raise_in_block(void *unused)
{
	MARK_DEFER(allocate, (void *)10);
	MARK_ALLOW_SCOPE;
	MARK_DEFER(allocate, (void *)20);

	mark_raise(mark_program_error, "out");
}

static void raise_at_once(void *unused)
{
	mark_raise(mark_program_error, "out");
}

static void leave_by_raise(void)
{
	/* A thread's first try maps a stack for signals. */
	mark_call_guarded(raise_at_once, NULL, NULL);
	MARK_RT_SCOPE;

	mark_call_guarded(raise_in_block, NULL, NULL);
	kept = malloc(11);
	MARK_ALLOW_SCOPE;

	mark_call_guarded(raise_at_once, NULL, NULL);
	kept = malloc(21);
}

static void raise_in_scopes(void *unused)
{
	MARK_DEFER(allocate, (void *)20);
	MARK_RT_SCOPE;
	MARK_DEFER(allocate, (void *)10);
	MARK_RT_SCOPE;

	mark_raise(mark_program_error, "out");
}

/* A raise ends the scopes inside its try, and none outside it. */
static void leave_scopes_by_raise(void)
{
	mark_call_guarded(raise_in_scopes, NULL, NULL);
	kept = malloc(21);
	MARK_RT_SCOPE;

	mark_call_guarded(raise_at_once, NULL, NULL);
	kept = malloc(11);
}

/* The loop spends much of its time in the checker, which records each call. */
static void leave_handlers(void)
{
	const struct itimerval soon = { .it_value.tv_usec = 500 };
	MARK_RT_SCOPE;

	signal(SIGALRM, jump);
	for (volatile int round = 0; round < 50; round++) {
		MARK_ALLOW_SCOPE;

		if (sigsetjmp(target, 1))
			continue;
		setitimer(ITIMER_REAL, &soon, NULL);
		for (;;)
			getppid();
	}
	kept = malloc(10);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "longjmp"))
		leave_blocks();
	else if (!strcmp(argv[1], "raise"))
		leave_by_raise();
	else if (!strcmp(argv[1], "raise-scopes"))
		leave_scopes_by_raise();
	else
		leave_handlers();
	return 0;
}
