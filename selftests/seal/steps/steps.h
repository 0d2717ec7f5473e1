/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of programs/script. One that fails ends it with status 99. */
#ifndef SELFTESTS_SEAL_STEPS_H
#define SELFTESTS_SEAL_STEPS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct step {
	const char *name;
	void (*take)(const char *argument);
};

/* Defines the step NAME or NAME=ARGUMENT, as a function that is never merged. */
#define STEP(name)                                                           \
	static __attribute__((noinline)) void step_##name(const char *text); \
	static const struct step entry_##name                                \
		__attribute__((used, section("steps"))) = { #name,           \
							    step_##name };   \
	static void step_##name(const char *text)

static inline void require(bool condition)
{
	if (!condition)
		_exit(99);
}

static inline size_t number(const char *text)
{
	return strtoul(text, NULL, 0);
}

/* A system call that libc has no part in, as Go makes them. */
static inline long inline_syscall(long call, long a, long b, long c)
{
#ifdef __aarch64__
	register long x8 __asm__("x8") = call, x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b, x2 __asm__("x2") = c;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2)
			 : "memory");
	return x0;
#else
	__asm__ volatile("syscall"
			 : "+a"(call)
			 : "D"(a), "S"(b), "d"(c)
			 : "rcx", "r11", "memory");
	return call;
#endif
}

/* A line on standard output, with no allocation. */
void say(const char *text);

#endif /* SELFTESTS_SEAL_STEPS_H */
