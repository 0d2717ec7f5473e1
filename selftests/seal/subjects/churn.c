// SPDX-License-Identifier: GPL-2.0-only
/*
 * Forks while other threads start, end and are joined. It seals itself if it is
 * linked with mark_seal(). The status is 0 if each child could use threads.
 *
 * Given a number, it registers that many fork handlers before libmark's, and only
 * seals.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NR_FORKS 12
#define NR_WORKERS 4
#define DEADLINE_S 20

int mark_seal(unsigned int flags) __attribute__((weak));

static void *work(void *unused)
{
	usleep(1000);
	return NULL;
}

static void run_workers(bool detached)
{
	pthread_t threads[NR_WORKERS];
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	for (int i = 0; i < NR_WORKERS; i++) {
		if (pthread_create(&threads[i], &attr, work, NULL))
			abort();
		usleep(500);
	}
	for (int i = 0; i < NR_WORKERS; i++) {
		if (detached ? pthread_detach(threads[i]) :
			       pthread_join(threads[i], NULL))
			abort();
		usleep(500);
	}
}

static void *dispatch(void *detached)
{
	for (;;)
		run_workers(detached);
	return NULL;
}

/* A library with a pool of threads does this, and may be loaded before libmark. */
static void join_workers(void)
{
	run_workers(false);
}

static void register_early(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left; left--)
		pthread_atfork(join_workers, join_workers, NULL);
}

static void (*const early)(int, char **)
	__attribute__((section(".preinit_array"), used)) = register_early;

/* glibc's part of fork() can spin before the child's own code runs. */
static bool ends_well(pid_t child)
{
	int status;

	for (int ms = 0; ms < DEADLINE_S * 1000; ms++) {
		if (waitpid(child, &status, WNOHANG))
			return !status;
		usleep(1000);
	}
	kill(child, SIGKILL);
	return false;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (uintptr_t detached = 0; detached < 2; detached++)
		pthread_create(&thread, NULL, dispatch, (void *)detached);
	usleep(100000);
	if (mark_seal && mark_seal(0))
		errx(2, "cannot seal");
	for (int i = 0; argc == 1 && i < NR_FORKS; i++) {
		pid_t child = fork();

		if (!child) {
			run_workers(false);
			_exit(0);
		}
		if (!ends_well(child))
			errx(1, "child %d hung or crashed", i);
	}
	_exit(0);
}
