// SPDX-License-Identifier: GPL-2.0-only
/* Waits for input, through signals that it ignores or handles. Says what it saw. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void handle(int number)
{
	handled = 1;
}

int main(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	setlinebuf(stdout);
	signal(SIGUSR1, handle);
	epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	printf("%d\nready\n", getpid());
	while (epoll_wait(epoll, &event, 1, -1) < 0 && errno == EINTR) {
		puts(handled ? "handled" : "woken for nothing");
		handled = 0;
	}
	puts("done");
	return 0;
}
