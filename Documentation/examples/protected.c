// SPDX-License-Identifier: MIT
/* A timer's interrupt, handled by a protected procedure, and a wait for it. */
#include <stdio.h>
#include <sys/timerfd.h>

#include <mark.h>

struct ticker {
	struct mark_protected object;
	uint64_t ticks;
};

static void on_timer(void *arg, uint64_t expirations)
{
	struct ticker *ticker = arg;

	ticker->ticks += expirations;
}

static void take_ticks(struct ticker *ticker, uint64_t count)
{
	MARK_PROTECTED(&ticker->object);

	MARK_AWAIT(&ticker->object, ticker->ticks >= count);
	ticker->ticks -= count;
}

int main(void)
{
	struct itimerspec period = { { 0, 1000000 }, { 0, 1000000 } };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	struct ticker ticker = { .ticks = 0 };
	struct mark_interrupt *interrupt;

	/* A real-time program gives its most urgent caller's priority for 0. */
	mark_protected_init(&ticker.object, 0);
	interrupt = mark_attach_fd(&ticker.object, timer, on_timer, &ticker);
	if (!interrupt) {
		puts(mark_last_error());
		return 1;
	}
	timerfd_settime(timer, 0, &period, NULL);
	take_ticks(&ticker, 5);
	puts("five ticks");
	return mark_detach(interrupt);
}
