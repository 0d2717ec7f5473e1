// SPDX-License-Identifier: GPL-2.0-only
/*
 * A service for markctl to attach to. Its thread "servo" is a sound real-time loop.
 * Each line of the FIFO "orders" names something to do, and a file of that name
 * appears when it is done.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGES 9

static void (*_Atomic job)(void);
static _Atomic unsigned int cycles;

static char *fresh_pages(int flags)
{
	return mmap(NULL, (size_t)PAGES * getpagesize(), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static __attribute__((noipa)) void touch(void)
{
	char *pages = fresh_pages(0);

	for (size_t at = 0; at < PAGES; at++)
		pages[at * getpagesize()] = 1; /* TOUCH */
}

static __attribute__((noipa)) void populate(void)
{
	fresh_pages(MAP_POPULATE);
}

static __attribute__((noipa)) void nap(void)
{
	usleep(100000); /* NAP */
	cycles++;
}

static __attribute__((noipa)) void hang(void)
{
	pause(); /* HANG */
	cycles++;
}

static __attribute__((noipa)) void ask(void)
{
	cycles += !getppid(); /* ASK */
}

/* The process's clock would count the thread that waits for this one too. */
static long own_cpu_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static __attribute__((noipa)) void burn(void)
{
	for (const long end = own_cpu_ms() + 600; own_cpu_ms() < end;)
		;
}

static void *servo(void *unused)
{
	const struct timespec rest = { 0, 5000000 };

	prctl(PR_SET_NAME, "servo");
	pthread_setschedparam(pthread_self(), SCHED_FIFO,
			      &(struct sched_param){ 10 });
	for (;; cycles++) {
		nanosleep(&rest, NULL);
		if (job) {
			job(); /* JOB */
			job = NULL;
		}
	}
	return NULL;
}

static void await_cycles(void)
{
	for (unsigned int end = cycles + 20; cycles < end;)
		usleep(1000);
}

static void on_servo(void (*what)(void))
{
	await_cycles();
	job = what;
	if (what == hang)
		sleep(1);
	else
		await_cycles();
}

static void *visit(void *unused)
{
	prctl(PR_SET_NAME, "visitor");
	touch();
	return NULL;
}

static void clean_up(int number)
{
	touch();
	_exit(0);
}

static void obey(const char *order)
{
	static const struct {
		const char *name;
		void (*job)(void);
	} jobs[] = { { "touch", touch }, { "populate", populate },
		     { "nap", nap },	 { "hang", hang },
		     { "ask", ask },	 { "burn", burn } };
	static void *plugin;
	pthread_t thread;

	for (size_t at = 0; at < sizeof(jobs) / sizeof(*jobs); at++)
		if (!strcmp(order, jobs[at].name))
			on_servo(jobs[at].job);
	if (!strcmp(order, "wait"))
		await_cycles();
	if (!strcmp(order, "load"))
		plugin = dlopen("./plugin.so", RTLD_NOW);
	if (!strcmp(order, "call"))
		on_servo((void (*)(void))dlsym(plugin, "process"));
	if (!strcmp(order, "visit") &&
	    !pthread_create(&thread, NULL, visit, NULL))
		pthread_join(thread, NULL);
	if (!strcmp(order, "spawn") && system("true"))
		abort();
	if (!strcmp(order, "hide"))
		prctl(PR_SET_DUMPABLE, 0);
	if (!strcmp(order, "exec"))
		execl("./next", "next", "1000", NULL);
	if (!strcmp(order, "exit"))
		exit(7);
	close(creat(order, 0666));
	if (!strcmp(order, "retire"))
		pthread_exit(NULL);
}

int main(void)
{
	FILE *orders = fopen("orders", "r+");
	pthread_t thread;
	char line[32];

	atexit(touch);
	signal(SIGTERM, clean_up);
	pthread_create(&thread, NULL, servo, NULL);
	await_cycles();
	mlockall(MCL_CURRENT);
	while (fscanf(orders, "%31s", line) == 1)
		obey(line);
	return 1;
}
