// SPDX-License-Identifier: GPL-2.0-only
/*
 * loop CYCLES: a 1 kHz SCHED_FIFO loop over 32 MiB. Half way, a second real-time
 * thread starts, and the loop goes on from a second call, which markctl tells from
 * the first by debug information. Prints the longest that a cycle took from its due
 * time, in ns.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BYTES (32 << 20)
#define PERIOD_NS 1000000
#define NS_PER_S 1000000000L

static char *volatile buffer;
static long cycles, next, worst;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void become_realtime(int priority)
{
	const struct sched_param param = { priority };

	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &param))
		exit(99);
}

static __attribute__((noinline)) void run(long cycle, long end)
{
	for (; cycle < end; cycle++) {
		struct timespec due;

		next += PERIOD_NS;
		due = (struct timespec){ next / NS_PER_S, next % NS_PER_S };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		buffer[cycle * 37 * 4096 % BYTES]++;
		if (now() - next > worst)
			worst = now() - next;
	}
}

static void *loop(void *unused)
{
	become_realtime(80);
	next = now();
	run(0, cycles / 2);
	run(cycles / 2, cycles);
	return NULL;
}

static void *idle(void *unused)
{
	become_realtime(50);
	for (;;)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t first, second;

	cycles = strtol(argv[1], NULL, 10);
	buffer = memset(malloc(BYTES), 1, BYTES);
	pthread_create(&first, NULL, loop, NULL);
	usleep(cycles * 500);
	pthread_create(&second, NULL, idle, NULL);
	pthread_join(first, NULL);
	printf("%ld\n", worst);
	return 0;
}
