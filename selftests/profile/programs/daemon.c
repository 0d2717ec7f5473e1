// SPDX-License-Identifier: GPL-2.0-only
/* Daemonises, prints its pid, and for ever runs two threads at a load of 3:1. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../spin.h"

#define TURNS 500000

static pthread_barrier_t round_end;

static void *heavy(void *argument)
{
	do {
		spin_turns(3 * TURNS);
	} while (pthread_barrier_wait(&round_end) <= 0);
	return argument;
}

static void *light(void *argument)
{
	do {
		spin_turns(TURNS);
	} while (pthread_barrier_wait(&round_end) <= 0);
	return argument;
}

int main(void)
{
	pthread_t thread;

	if (daemon(0, 1))
		return 1;
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	close(STDOUT_FILENO);
	pthread_barrier_init(&round_end, NULL, 2);
	pthread_create(&thread, NULL, heavy, NULL);
	pthread_create(&thread, NULL, light, NULL);
	return pthread_join(thread, NULL);
}
