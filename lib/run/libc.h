/* SPDX-License-Identifier: MIT */
/* The functions that this library stands in front of. */
#ifndef MARK_RUN_LIBC_H
#define MARK_RUN_LIBC_H

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <threads.h>
#include <unistd.h>

/* Linux has had it since 5.18, but glibc only since 2.36. */
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

typedef int main_function(int argc, char **argv, char **envp);

int __libc_start_main(main_function *main, int argc, char **argv,
		      void (*init)(void), void (*fini)(void),
		      void (*loader_fini)(void), void *stack_end);

/* What longjmp() means to a program that is built with _FORTIFY_SOURCE. */
void __longjmp_chk(sigjmp_buf target, int value) __attribute__((noreturn));

#if __GLIBC_PREREQ(2, 39)
#include <sys/pidfd.h>
#define LIBC_PIDFD_FUNCTIONS(X) X(pidfd_spawn) X(pidfd_spawnp)
#else
#define LIBC_PIDFD_FUNCTIONS(X)
#endif

#define LIBC_FUNCTIONS(X)        \
	LIBC_PIDFD_FUNCTIONS(X)  \
	X(__libc_start_main)     \
	X(__longjmp_chk)         \
	X(__sysv_signal)         \
	X(_Fork)                 \
	X(_exit)                 \
	X(_longjmp)              \
	X(brk)                   \
	X(clone)                 \
	X(dlclose)               \
	X(dlmopen)               \
	X(execve)                \
	X(execveat)              \
	X(execvpe)               \
	X(exit)                  \
	X(fexecve)               \
	X(longjmp)               \
	X(madvise)               \
	X(mlock)                 \
	X(mlock2)                \
	X(mlockall)              \
	X(mmap)                  \
	X(mremap)                \
	X(popen)                 \
	X(posix_spawn)           \
	X(posix_spawnp)          \
	X(prctl)                 \
	X(pthread_create)        \
	X(pthread_exit)          \
	X(pthread_setname_np)    \
	X(pthread_setschedparam) \
	X(quick_exit)            \
	X(read)                  \
	X(sbrk)                  \
	X(sched_setscheduler)    \
	X(sigaction)             \
	X(siglongjmp)            \
	X(signal)                \
	X(signalfd)              \
	X(sigtimedwait)          \
	X(sigwait)               \
	X(syscall)               \
	X(system)

#define LIBC_POINTER(name) typeof(name) *name;

struct libc {
	LIBC_FUNCTIONS(LIBC_POINTER)
};

/*
 * The next definition of each. The first call looks them all up, so that no
 * later one needs the loader in a signal handler or a child of vfork().
 */
const struct libc *libc(void);

/*
 * The loader's own copy of the path of the object that holds @address: empty for
 * the program, and NULL for none. Unlike dladdr(), it never waits for a dlopen().
 */
const char *libc_object_path(const void *address);

#endif /* MARK_RUN_LIBC_H */
