// SPDX-License-Identifier: GPL-2.0-only
/* cycler WAY: a thread named "loop" waits in that way, among its own waits. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CYCLES 40
#define APART __attribute__((noipa))

/* No call is a tail call, so that each function is on the stack. */
#define SLEEPER(name, us)            \
	static APART void name(void) \
	{                            \
		usleep(us);          \
		asm volatile("");    \
	}
SLEEPER(own_wait, 2000)
SLEEPER(second_wait, 2000)
SLEEPER(retry_wait, 2000)
SLEEPER(first_wait, 20000)
SLEEPER(last_wait, 20000)
SLEEPER(long_wait, 300000)

/* But this is one, and only the debug information tells of it. */
static APART __attribute__((optimize("O2"))) void stray_wait(void)
{
	usleep(50000);
}

static pthread_mutex_t mutex;
static sem_t wanted, held;
static const char *way;

static int is(const char *name)
{
	return !strcmp(way, name);
}

/* The holder lets go only once this thread has said that it waits. */
static APART void take_lock(void)
{
	sem_post(&wanted);
	while (sem_trywait(&held))
		sched_yield();
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	asm volatile("");
}

static APART void hang(void)
{
	sem_post(&wanted);
	sem_wait(&held);
	asm volatile("");
}

static APART void call_kernel(void)
{
	syscall(SYS_getppid);
	asm volatile("");
}

static void cycle(int number)
{
	own_wait();
	if (is("both"))
		second_wait();
	if (is("call"))
		call_kernel();
	if (is("stray") && number % 16 == 8)
		stray_wait();
	for (int at = 0; is("retry") && number % 16 == 8 && at < CYCLES; at++)
		retry_wait();
	if ((is("lock") || is("inherit")) && number == 8)
		take_lock();
}

static void *loop(void *unused)
{
	pthread_setname_np(pthread_self(), "loop");
	first_wait();
	for (int number = 0; !is("idle") && number < CYCLES; number++)
		cycle(number);
	for (int number = 0; is("phases") && number < CYCLES / 4; number++)
		second_wait();
	if (is("hang") || is("abandon") || is("kill"))
		hang();
	if (is("rest") || is("exit"))
		long_wait();
	if (is("exit"))
		exit(0);
	last_wait();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t attr;
	pthread_t thread;

	way = argv[1];
	pthread_mutexattr_init(&attr);
	if (is("inherit"))
		pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&mutex, &attr);
	sem_init(&wanted, 0, 0);
	sem_init(&held, 0, 0);
	pthread_create(&thread, NULL, loop, NULL);
	if (is("lock") || is("inherit")) {
		int alone;

		sem_wait(&wanted);
		pthread_mutex_lock(&mutex);
		alone = mutex.__data.__lock;
		sem_post(&held);
		do
			usleep(50000);
		while (*(volatile int *)&mutex.__data.__lock == alone);
		usleep(50000);
		pthread_mutex_unlock(&mutex);
	}
	if (is("hang") || is("abandon") || is("kill")) {
		sem_wait(&wanted);
		usleep(500000);
		if (is("abandon"))
			return 0;
		if (is("kill"))
			raise(SIGKILL);
		puts("stuck");
		fflush(stdout);
	}
	return pthread_join(thread, NULL);
}
