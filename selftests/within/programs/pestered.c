// SPDX-License-Identifier: GPL-2.0-only
/* Makes timed waits, while a signal that it ignores comes more often than that. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define WAIT_MS 200

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void report(const char *name, int timed_out)
{
	static long last_ms;

	if (name)
		printf("%s %s\n", name,
		       !timed_out		    ? "failed" :
		       now_ms() - last_ms < WAIT_MS ? "was short" :
						      "timed out");
	last_ms = now_ms();
}

int main(void)
{
	static const struct timespec wait = { .tv_nsec = WAIT_MS * 1000000 };
	int epoll = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	signal(SIGALRM, SIG_IGN);
	if (!fork()) {
		for (pid_t parent = getppid(); !kill(parent, SIGALRM);)
			usleep(10000);
		return 0;
	}
	report(NULL, 0);
	for (int round = 0; round < 2; round++)
		report("epoll_wait", !epoll_wait(epoll, &event, 1, WAIT_MS));
	report("epoll_pwait2", !epoll_pwait2(epoll, &event, 1, &wait, &none));
	report("sigtimedwait",
	       sigtimedwait(&none, NULL, &wait) < 0 && errno == EAGAIN);
	return 0;
}
