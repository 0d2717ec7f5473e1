/* SPDX-License-Identifier: MIT */
/* Sleeping on a word until a deadline, and waking. None of these changes errno. */
#ifndef MARK_CORE_FUTEX_H
#define MARK_CORE_FUTEX_H

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000

static inline struct timespec mark_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_SECOND,
				  .tv_nsec = ns % NS_PER_SECOND };
}

/* Sleeps if *@word is @seen, until @deadline_ns at most. It may return early. */
static inline void mark_futex_wait(uint32_t *word, uint32_t seen,
				   uint64_t deadline_ns)
{
	const struct timespec deadline = mark_timespec(deadline_ns);
	const int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline,
		NULL, FUTEX_BITSET_MATCH_ANY);
	errno = saved;
}

static inline void mark_futex_wake_all(uint32_t *word)
{
	const int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
	errno = saved;
}

/*
 * Sets *@word to 0 and wakes its one sleeper. The kernel does both, so the caller
 * cannot be stopped in its own code with the word clear and the sleeper asleep.
 */
static inline void mark_futex_clear_and_wake(uint32_t *word)
{
	const int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 1, 0L, word,
		FUTEX_OP(FUTEX_OP_SET, 0, FUTEX_OP_CMP_LT, 0));
	errno = saved;
}

#endif /* MARK_CORE_FUTEX_H */
