// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes calls in scopes, and prints "NAME KIND FINDINGS" for each: the kind that
 * it ought to be, and what mark_rt_check() said. An argument picks one call.
 *
 * With -fsanitize=realtime, RealtimeSanitizer checks the same calls.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <mark/rt.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#ifdef __has_feature
#if __has_feature(realtime_sanitizer)
#define NONBLOCKING __attribute__((nonblocking))
#endif
#endif
#ifndef NONBLOCKING
#define NONBLOCKING
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin;
static mtx_t mtx;
static cnd_t cnd;
static sem_t sem;

static const struct timespec past = { 0, 1 };
static volatile int seven = 7;
static volatile long sink;
static time_t epoch;
static FILE *stream;
static void *page;
static int fd;

static union {
	char text[256];
	struct iovec vector;
	struct rusage usage;
	struct stat status;
	struct timespec time;
	struct tm date;
	cpu_set_t cpus;
	sigset_t signals;
} out;

/* clang-format off */
#define CALLS(X) \
	X(malloc, alloc, malloc(seven)) \
	X(strdup, alloc, strdup(out.text)) \
	X(mmap, alloc, mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) \
	X(pthread_mutex_lock, lock, \
	  pthread_mutex_lock(&mutex) ?: pthread_mutex_unlock(&mutex)) \
	X(pthread_mutex_timedlock, lock, pthread_mutex_timedlock(&mutex, &past)) \
	X(pthread_mutex_unlock, lock, \
	  pthread_mutex_trylock(&mutex) ?: pthread_mutex_unlock(&mutex)) \
	X(pthread_rwlock_rdlock, lock, pthread_rwlock_rdlock(&rwlock)) \
	X(pthread_rwlock_timedwrlock, lock, pthread_rwlock_timedwrlock(&rwlock, &past)) \
	X(pthread_spin_lock, lock, pthread_spin_lock(&spin)) \
	X(pthread_cond_signal, lock, pthread_cond_signal(&cond)) \
	X(mtx_lock, lock, mtx_lock(&mtx)) \
	X(cnd_broadcast, lock, cnd_broadcast(&cnd)) \
	X(fprintf, lock, fprintf(stream, "%d %.1f\n", seven, 0.5)) \
	X(fputs, lock, fputs(out.text, stream)) \
	X(fputc, lock, fputc(seven, stream)) \
	X(fwrite, lock, fwrite(out.text, 1, seven, stream)) \
	X(fgetc, lock, fgetc(stream)) \
	X(fflush, lock, fflush(stream)) \
	X(ftell, lock, ftell(stream)) \
	X(rand, lock, rand()) \
	X(random, lock, random()) \
	X(localtime_r, lock, localtime_r(&epoch, &out.date)) \
	X(gmtime_r, lock, gmtime_r(&epoch, &out.date)) \
	X(unsetenv, lock, unsetenv("NO_SUCH_VARIABLE")) \
	X(dlopen, lock, dlopen(NULL, RTLD_NOW)) \
	X(usleep, block, usleep(1)) \
	X(nanosleep, block, nanosleep(&past, NULL)) \
	X(clock_nanosleep, block, clock_nanosleep(CLOCK_MONOTONIC, 0, &past, NULL)) \
	X(thrd_sleep, block, thrd_sleep(&past, NULL)) \
	X(poll, block, poll(NULL, 0, 0)) \
	X(sem_wait, block, sem_wait(&sem)) \
	X(pthread_cond_timedwait, block, \
	  pthread_mutex_trylock(&mutex) ?: pthread_cond_timedwait(&cond, &mutex, &past)) \
	X(waitpid, block, waitpid(-1, NULL, WNOHANG)) \
	X(fsync, block, fsync(fd)) \
	X(open, syscall, open("/dev/null", O_RDONLY)) \
	X(close, syscall, close(-seven)) \
	X(read, syscall, read(fd, out.text, seven)) \
	X(write, syscall, write(fd, out.text, seven)) \
	X(writev, syscall, writev(fd, &out.vector, 0)) \
	X(ioctl, syscall, ioctl(fd, FIONREAD, out.text)) \
	X(stat, syscall, stat("/", &out.status)) \
	X(access, syscall, access("/", F_OK)) \
	X(socket, syscall, socket(AF_UNIX, SOCK_DGRAM, 0)) \
	X(eventfd_write, syscall, eventfd_write(fd, 1)) \
	X(mprotect, syscall, mprotect(page, 1, PROT_READ)) \
	X(madvise, syscall, madvise(page, 1, MADV_NORMAL)) \
	X(munlock, syscall, munlock(page, 1)) \
	X(sched_yield, syscall, sched_yield()) \
	X(sched_getaffinity, syscall, sched_getaffinity(0, sizeof(out.cpus), &out.cpus)) \
	X(pthread_sigmask, syscall, pthread_sigmask(SIG_BLOCK, NULL, &out.signals)) \
	X(signalfd, syscall, signalfd(-2, &out.signals, 0)) \
	X(execl, syscall, execl("/", "/", NULL)) \
	X(fexecve, syscall, fexecve(fd, (char *[]){ "", NULL }, environ)) \
	X(getpid, syscall, getpid()) \
	X(getrusage, syscall, getrusage(RUSAGE_SELF, &out.usage)) \
	X(syscall, syscall, syscall(SYS_gettid)) \
	X(clock_gettime, none, clock_gettime(CLOCK_MONOTONIC, &out.time)) \
	X(snprintf, none, snprintf(out.text, sizeof(out.text), "%d", seven)) \
	X(strtol, none, strtol(out.text, NULL, seven)) \
	X(memset, none, memset(out.text, 0, seven)) \
	X(lrand48, none, lrand48()) \
	X(sin, none, sin(seven)) \
	X(pthread_self, none, pthread_self()) \
	X(pthread_mutex_trylock, none, pthread_mutex_trylock(&mutex)) \
	X(sem_trywait, none, sem_trywait(&sem)) \
	X(sem_post, none, sem_post(&sem))

#define DEFINE(name, kind, call) \
	static void call_##name(void *unused) NONBLOCKING \
	{ \
		sink = (long)(call); \
	}
CALLS(DEFINE)

#define ROW(name, kind, call) { #name, #kind, call_##name },
static const struct {
	const char *name;
	const char *kind;
	void (*call)(void *unused);
} calls[] = { CALLS(ROW) };
/* clang-format on */

static void reset(void)
{
	pthread_mutex_init(&mutex, NULL);
	pthread_rwlock_init(&rwlock, NULL);
	pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
	mtx_init(&mtx, mtx_plain);
	cnd_init(&cnd);
	sem_init(&sem, 0, 1);
	strcpy(out.text, "text");
}

int main(int argc, char **argv)
{
	static char buffer[BUFSIZ];

	/* What libc allocates at a first call would be a finding of its own. */
	fd = open("/dev/zero", O_RDWR);
	stream = fdopen(fd, "r+");
	setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
	page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	localtime_r(&epoch, &out.date);
	dlopen(NULL, RTLD_NOW);
	/* So would a wait for the disk, where nothing else has used libm lately. */
	call_sin(NULL);

	for (size_t at = 0; at < sizeof(calls) / sizeof(calls[0]); at++) {
		if (argc > 1 && strcmp(argv[1], calls[at].name))
			continue;
		reset();
		printf("%s %s %ld\n", calls[at].name, calls[at].kind,
		       mark_rt_check(calls[at].call, NULL));
	}
	return 0;
}
