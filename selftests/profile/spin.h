/* SPDX-License-Identifier: GPL-2.0-only */
/* Known amounts of work, done in the function that asks for them. */
#ifndef SELFTESTS_PROFILE_SPIN_H
#define SELFTESTS_PROFILE_SPIN_H

#include <stdint.h>
#include <time.h>

#define MS 1000000ULL

/* Defines a function that keeps its name and its frame. */
#define NAMED(function, ...)                                  \
	__attribute__((noinline)) void function(__VA_ARGS__); \
	void function(__VA_ARGS__)

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin_turns(uint64_t turns)
{
	while (turns--)
		__asm__ volatile("nop; nop; nop; nop; nop; nop");
}

static inline __attribute__((always_inline)) void spin_cpu_ms(uint64_t ms)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		spin_turns(10000);
}

#endif /* SELFTESTS_PROFILE_SPIN_H */
