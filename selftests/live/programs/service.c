// SPDX-License-Identifier: GPL-2.0-only
/*
 * A service with a real-time loop, which does no wrong until it is told to: by a file
 * in its directory that has a hazard's name. It removes the file once it has obeyed.
 *
 * It uses the real libsystemd, which checks that the sockets and the watchdog are
 * meant for its own PID. It answers each connection with that PID.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_SOCKET 3
#define PAGE_BYTES 65536

/* A faster loop would starve all else on an emulated CPU. */
#define PERIOD_US 40000

#define HAZARD static __attribute__((noinline)) void

static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;
static void (*_Atomic order)(void);
static volatile sig_atomic_t stopping;
static _Atomic bool churning, stubborn;
static _Atomic long cycles;
static void *volatile kept;
static volatile char *untouched;
static volatile int result; /* keeps a last call from being a jump */

HAZARD do_alloc(void)
{
	kept = malloc(24);
}

HAZARD do_fault(void)
{
	untouched += PAGE_BYTES;
	*untouched = 1;
}

HAZARD do_lock(void)
{
	pthread_mutex_lock(&shared);
	pthread_mutex_unlock(&shared);
}

HAZARD do_block(void)
{
	result = poll(NULL, 0, 600);
}

HAZARD do_syscall(void)
{
	result = getppid();
}

HAZARD do_hang(void)
{
	while (!stopping)
		poll(NULL, 0, 1000000);
}

/* From now on, each cycle has a finding. */
HAZARD do_churn(void)
{
	churning = true;
}

/* From now on, SIGTERM does not end it. */
HAZARD do_persist(void)
{
	stubborn = true;
}

static const struct hazard {
	const char *name;
	void (*commit)(void);
} hazards[] = {
	{ "alloc", do_alloc }, { "fault", do_fault },	  { "lock", do_lock },
	{ "block", do_block }, { "syscall", do_syscall }, { "hang", do_hang },
	{ "churn", do_churn }, { "persist", do_persist },
};

static void *servo(void *unused)
{
	const struct sched_param param = { 10 };

	pthread_setname_np(pthread_self(), "servo");
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
	for (;; cycles++) {
		void (*commit)(void) = order;

		if (churning) {
			kept = malloc(8);
			free(kept);
		}
		if (commit) {
			commit();
			order = NULL;
		}
		usleep(PERIOD_US);
	}
	return NULL;
}

static void take_orders(void)
{
	static const char *obeying;

	if (order)
		return;
	if (obeying)
		unlink(obeying);
	obeying = NULL;
	for (size_t at = 0; !obeying && at < sizeof(hazards) / sizeof(*hazards);
	     at++) {
		if (!access(hazards[at].name, F_OK)) {
			obeying = hazards[at].name;
			order = hazards[at].commit;
		}
	}
}

static void stop(int number)
{
	stopping = !stubborn;
}

int main(void)
{
	void *systemd = dlopen("libsystemd.so.0", RTLD_NOW);
	int (*notify)(int unset, const char *state) =
		dlsym(systemd, "sd_notify");
	int (*listen_fds)(int unset) = dlsym(systemd, "sd_listen_fds");
	int (*watchdog)(int unset, uint64_t *us) =
		dlsym(systemd, "sd_watchdog_enabled");
	struct pollfd client = { listen_fds(0) > 0 ? FIRST_SOCKET : -1, POLLIN,
				 0 };
	bool watched = watchdog(0, NULL) > 0;
	pthread_t thread;

	untouched = mmap(NULL, 100 * PAGE_BYTES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)untouched, 100 * PAGE_BYTES, MADV_NOHUGEPAGE);
	signal(SIGTERM, stop);
	pthread_create(&thread, NULL, servo, NULL);
	/* The tests give its thread a grace of 50 ms. */
	while (cycles < 6)
		usleep(PERIOD_US);
	notify(0, "READY=1");
	close(creat("ready", 0666));
	while (!stopping) {
		if (watched)
			notify(0, "WATCHDOG=1");
		if (poll(&client, 1, PERIOD_US / 1000) > 0) {
			int connection = accept(client.fd, NULL, NULL);

			dprintf(connection, "%d\n", getpid());
			close(connection);
		}
		/* Both threads take this lock, but never at once. */
		if (!order)
			do_lock();
		take_orders();
	}
	return 0;
}
