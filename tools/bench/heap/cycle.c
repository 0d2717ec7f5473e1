// SPDX-License-Identifier: MIT
/*
 * heap-cycle FIGURE-CPUS [TLSF]: a SCHED_FIFO thread at 1 kHz hands blocks to an
 * ordinary one, which is always busy in the heap. With the path of TLSF, that
 * serves instead of malloc(), under a lock that inherits priority. It prints "nan"
 * if the policy is refused. FIGURE is:
 *
 *	sleeps		of 2000 cycles, those in which it slept anywhere but at its timer
 *	syscalls	its system calls inside the heap
 *	slowest		the microseconds of the slowest of 300 cycles
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"
#include "subject.h"

#define PER_CYCLE 64
#define RING 4096
#define OWN 8192

static struct subject subject = { .interface = BY_MALLOC };
static pthread_mutex_t lock;
static void *_Atomic ring[RING];
static _Atomic bool in_cycle, done;
static _Atomic long listener = -1, syscalls;
static size_t sizes[RING];
static bool counting_syscalls, timing;
static size_t cycles = 2000;
static long sleeps;
static uint64_t slowest;

static void *take(size_t bytes)
{
	char *block;

	if (subject.interface == BY_MALLOC) {
		block = malloc(bytes);
	} else {
		pthread_mutex_lock(&lock);
		block = subject.alloc(subject.pool, bytes);
		pthread_mutex_unlock(&lock);
	}
	*block = 1;
	return block;
}

static void give(void *block)
{
	if (subject.interface == BY_MALLOC) {
		free(block);
	} else if (block) {
		pthread_mutex_lock(&lock);
		subject.free(subject.pool, block);
		pthread_mutex_unlock(&lock);
	}
}

/* What a careful author does first, on each thread: use the memory once. */
static void warm_up(void)
{
	void *blocks[RING];

	for (size_t i = 0; i < RING; i++)
		blocks[i] = memset(take(sizes[i]), 1, sizes[i]);
	for (size_t i = 0; i < RING; i++)
		give(blocks[i]);
}

/* Has the kernel report each system call of this thread to count_syscalls(). */
static void report_syscalls(void)
{
	struct sock_filter code =
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	struct sock_fprog filter = { 1, &code };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			   SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	if (listener < 0)
		err(1, "seccomp");
}

static void *count_syscalls(void *unused)
{
	while (listener < 0)
		usleep(1000);
	for (;;) {
		struct seccomp_notif call = {};
		struct seccomp_notif_resp answer = {
			.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE
		};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			return unused;
		syscalls += in_cycle;
		answer.id = call.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
}

static long voluntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *servo(void *unused)
{
	warm_up();
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO,
				  &(struct sched_param){ 50 })) {
		puts("nan");
		exit(0);
	}
	if (counting_syscalls)
		report_syscalls();
	for (size_t next = 0; next < cycles * PER_CYCLE;) {
		long before;
		uint64_t ns;

		usleep(1000);
		before = voluntary_switches();
		ns = bench_now_ns();
		in_cycle = true;
		for (int i = 0; i < PER_CYCLE; i++, next++)
			give(__atomic_exchange_n(&ring[next % RING],
						 take(sizes[next * 7 % RING]),
						 __ATOMIC_ACQ_REL));
		in_cycle = false;
		ns = bench_now_ns() - ns;
		slowest = ns > slowest ? ns : slowest;
		sleeps += voluntary_switches() != before;
	}
	done = true;
	return unused;
}

static void consume(void)
{
	static void *own[OWN];

	for (size_t i = 0; !done; i++) {
		if (ring[i % RING])
			give(__atomic_exchange_n(&ring[i % RING], NULL,
						 __ATOMIC_ACQ_REL));
		/* It builds more than a cache holds, and then frees it all. */
		if (i / OWN % 2)
			give(own[i * 389 % OWN]);
		else
			own[i % OWN] = take(sizes[i * 13 % (RING - 1)]);
	}
}

static void use_tlsf(const char *path)
{
	pthread_mutexattr_t attr;

	subject = subject_named(path);
	subject_start_resident(&subject, 64 * MiB);
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&lock, &attr);
}

int main(int argc, char **argv)
{
	pthread_t thread, counter;
	cpu_set_t cpus = {};

	if (argc < 2 || !strchr(argv[1], '-'))
		errx(2, "usage: heap-cycle FIGURE-CPUS [TLSF]");
	for (long i = strtol(strchr(argv[1], '-') + 1, NULL, 10); i--;)
		CPU_SET(i, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	if (argc > 2)
		use_tlsf(argv[2]);
	for (size_t i = 0; i < RING; i++)
		sizes[i] = log_uniform(16, 16 * KiB);
	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_MMAP_MAX, 0);
	mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
	warm_up();
	counting_syscalls = !strncmp(argv[1], "syscalls", 8);
	timing = !strncmp(argv[1], "slowest", 7);
	if (timing)
		cycles = 300;
	if (counting_syscalls)
		pthread_create(&counter, NULL, count_syscalls, NULL);
	pthread_create(&thread, NULL, servo, NULL);
	consume();
	printf("%g\n", counting_syscalls ? (double)syscalls :
		       timing		 ? slowest / 1e3 :
					   (double)sleeps);
	fflush(stdout);
	_exit(0);
}
