// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: planted CAUSE
 *
 * A loop with one overrun, of that cause. Prints how long it measured that to take,
 * in nanoseconds. On two CPUs, threads that it waits for run on the other.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include "paced.h"

#define CYCLES 12
#define BAD_CYCLE 8
#define PLANT_NS (300 * MS)
#define TOUCHED_BYTES (1L << 30)

static const char *cause;
static int64_t planted_ns;
static sem_t go_holder, go_hog, held;
static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int pipe_ends[2], timer, interrupter;
static char *fresh;

static bool is(const char *name)
{
	return !strcmp(cause, name);
}

PLACE int64_t burn(int64_t ns)
{
	int64_t start = now();

	spin_until(start + ns);
	return now() - start;
}

static void *hog(void *unused)
{
	bool on_holder = is("inversion");

	become("hog", on_holder ? 40 : 90, on_holder);
	sem_wait(&go_hog);
	if (!is("preempted"))
		usleep(1000);
	planted_ns = burn(PLANT_NS);
	return NULL;
}

PLACE void hold_mutex(void)
{
	pthread_mutex_lock(&mutex);
	sem_post(&held);
	if (is("inversion")) {
		sem_post(&go_hog);
		burn(100 * MS);
	} else if (is("holder-asleep")) {
		sleep_until(now() + PLANT_NS);
	} else {
		burn(PLANT_NS);
	}
	pthread_mutex_unlock(&mutex);
	__asm__ volatile("");
}

static void *holder(void *unused)
{
	become("holder", 0, 1);
	sem_wait(&go_holder);
	if (is("blocked")) {
		sleep_until(now() + PLANT_NS);
		(void)!write(pipe_ends[1], "", 1);
	} else if (is("rwlock")) {
		pthread_rwlock_wrlock(&rwlock);
		sem_post(&held);
		burn(PLANT_NS);
		pthread_rwlock_unlock(&rwlock);
	} else {
		hold_mutex();
	}
	return NULL;
}

PLACE void take_lock(void)
{
	if (is("rwlock")) {
		pthread_rwlock_rdlock(&rwlock);
		pthread_rwlock_unlock(&rwlock);
	} else {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	__asm__ volatile("");
}

PLACE void await_reply(void)
{
	char reply;

	sem_post(&go_holder);
	if (read(pipe_ends[0], &reply, 1) != 1)
		err(1, "read");
}

PLACE void touch(void)
{
	int64_t end = now() + PLANT_NS;

	for (long at = 0; at < TOUCHED_BYTES; at += 4096) {
		fresh[at] = 1;
		if (!(at % (1 << 20)) && now() > end)
			break;
	}
}

/* Not for longer: the children's events would fill the ring while markctl starves. */
static void fork_for_long(void)
{
	int64_t end = now() + 50 * MS;

	while (now() < end)
		if (!fork())
			_exit(0);
}

static int64_t longest_gap(void)
{
	int64_t last = now(), gap = 0;

	(void)!write(interrupter, "300", 3);
	while (gap < PLANT_NS) {
		gap = now() - last;
		last += gap;
	}
	return gap;
}

static int64_t exceed_runtime(void)
{
	int64_t start = now(), used = read_clock(CLOCK_THREAD_CPUTIME_ID);

	burn(2 * PLANT_NS);
	return now() - start - (read_clock(CLOCK_THREAD_CPUTIME_ID) - used);
}

static void plant(void)
{
	int64_t start = now(), own = 0;

	if (is("computing"))
		burn(PLANT_NS);
	else if (is("blocked"))
		await_reply();
	else if (is("faults"))
		touch();
	else if (is("fork"))
		fork_for_long();
	else if (is("interrupts"))
		own = longest_gap();
	else if (is("throttled"))
		own = exceed_runtime();
	else if (is("stopped"))
		raise(SIGSTOP);
	else if (is("preempted") || is("woken-late") || is("timerfd-late"))
		sem_post(&go_hog);
	else if (!is("none"))
		sem_post(&go_holder);
	if (!planted_ns)
		planted_ns = own ?: now() - start;
}

PLACE void own_wait(void)
{
	const struct itimerspec once = { .it_value = timespec_of(PERIOD_NS) };
	uint64_t expirations;

	if (!is("timerfd-late"))
		sleep_until(now() + PERIOD_NS);
	else if (timerfd_settime(timer, 0, &once, NULL) ||
		 read(timer, &expirations, sizeof(expirations)) < 0)
		err(1, "timerfd");
	__asm__ volatile("");
}

static void *loop(void *unused)
{
	if (is("throttled"))
		reserve("loop", 2 * MS, 20 * MS);
	else
		become("loop", 80, 0);
	for (int cycle = 0; cycle < CYCLES + 40 * is("inversion"); cycle++) {
		own_wait();
		if (cycle == BAD_CYCLE)
			plant();
		if (!sem_trywait(&held)) {
			int64_t start = now();

			take_lock();
			planted_ns = now() - start;
		}
	}
	return NULL;
}

static void continue_later(void)
{
	char path[64], state = 0;
	pid_t parent = getpid();

	if (fork())
		return;
	snprintf(path, sizeof(path), "/proc/%d/stat", parent);
	while (state != 'T') {
		FILE *file = fopen(path, "r");

		if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
			_exit(1);
		fclose(file);
		usleep(10000);
	}
	sleep_until(now() + PLANT_NS);
	_exit(kill(parent, SIGCONT));
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t kind;

	cause = argv[1];
	pthread_mutexattr_init(&kind);
	if (is("inherit"))
		pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutex, &kind);
	timer = timerfd_create(CLOCK_MONOTONIC, 0);
	interrupter =
		open("/sys/module/slow_interrupt/parameters/ms", O_WRONLY);
	fresh = mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (pipe(pipe_ends) || fresh == MAP_FAILED ||
	    (is("interrupts") && interrupter < 0))
		err(1, "cannot prepare");
	madvise(fresh, TOUCHED_BYTES, MADV_NOHUGEPAGE);
	if (is("fork"))
		memset(fresh, 1, 64 << 20);
	if (is("stopped"))
		continue_later();
	start(hog);
	start(holder);
	pthread_join(start(loop), NULL);
	printf("%ld\n", planted_ns);
	return 0;
}
