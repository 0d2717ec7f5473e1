// SPDX-License-Identifier: GPL-2.0-only
/* usage: marked CASE [NUMBER...]. Each case is one way to use a scope. */
#include <mark/rt.h>
#include <pthread.h>
#include <stdexcept>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CASE extern "C" __attribute__((noipa)) void

static void *volatile block;

CASE nothing()
{
	MARK_RT_SCOPE;
}

CASE nested()
{
	MARK_RT_SCOPE;

	nothing();
	block = malloc(1);
}

CASE thrower()
{
	MARK_RT_SCOPE;
	MARK_ALLOW_SCOPE;

	throw std::runtime_error("out");
}

CASE touch(volatile char *&fresh, int pages, bool allowed)
{
	MARK_RT_SCOPE;

	for (; pages; pages--, fresh += getpagesize()) {
		if (allowed) {
			MARK_ALLOW_SCOPE;
			*fresh = 1;
		} else {
			*fresh = 1;
		}
	}
}

CASE accept_one(bool allocates)
{
	MARK_RT_SCOPE;

	if (allocates)
		block = malloc(1);
}

CASE naps()
{
	MARK_RT_SCOPE;

	for (int at = 0; at < 3; at++)
		usleep(1);
	usleep(50000);
}

CASE output(int fd)
{
	MARK_RT_SCOPE;

	errno = EDOM;
	printf("%d %d %d %d %d %d %d %.1f %.1f\n", 1, 2, 3, 4, 5, 6, 7, 8.5,
	       9.5);
	fflush(stdout);
	if (errno != EDOM || write(fd, "", 0) != -1 || errno != EBADF)
		abort();
}

CASE inline_call()
{
	MARK_RT_SCOPE;

#ifdef __x86_64__
	long number = SYS_getppid;

	asm volatile("syscall" : "+a"(number) : : "rcx", "r11");
#else
	asm volatile("mov x8, %0; svc 0" : : "i"(SYS_getppid) : "x0", "x8");
#endif
}

static void *sleeper(void *unused)
{
	MARK_RT_SCOPE;

	pthread_cancel(pthread_self());
	pause();
	return NULL;
}

static int cancel()
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, sleeper, NULL);
	pthread_join(thread, &result);
	return result != PTHREAD_CANCELED;
}

int main(int argc, char **argv)
{
	auto fresh = (volatile char *)mmap(NULL, 1 << 20,
					   PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const std::string name = argv[1];

	setvbuf(stdout, new char[BUFSIZ](), _IOFBF, BUFSIZ);
	if (name == "sound") {
		for (int at = 0; at < 7; at++)
			nothing();
		std::thread(nothing).join();
	} else if (name == "nested") {
		nested();
	} else if (name == "throw") {
		try {
			thrower();
		} catch (const std::exception &) {
			block = malloc(2);
		}
		nested();
	} else if (name == "touch" || name == "allowed") {
		for (int at = 2; at < argc; at++)
			touch(fresh, atoi(argv[at]), name == "allowed");
	} else if (name == "fork") {
		nothing();
		if (!fork())
			nested();
		wait(NULL);
	} else if (name == "accepted") {
		accept_one(false);
		free(block = malloc(1));
		accept_one(true);
	} else if (name == "naps") {
		naps();
	} else if (name == "output") {
		output(-1);
	} else if (name == "inline") {
		inline_call();
	} else if (name == "cancel") {
		return cancel();
	}
	block = malloc(3);
}
