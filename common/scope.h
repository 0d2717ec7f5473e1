/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Entering and leaving a scope, and the times of calls, which markctl reads.
 *
 * Only the thread itself changes its &struct markpool_scope, or a tracer that has
 * stopped it. So nothing here is atomic, and nothing trusts what a slot holds.
 */
#ifndef MARKPOOL_SCOPE_H
#define MARKPOOL_SCOPE_H

#include <common/event.h>

/* The time of a call whose thread is stopped for a tracer: it is not timed. */
#define MARKPOOL_UNTIMED 0

#define MARKPOOL_SITE_PROBES 16

/*
 * The clock of calls: the CPU's counter, which is the same in the kernel, and
 * which no machine needs a system call to read. markctl measures its rate.
 */
static inline __u64 markpool_ticks(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__u64 ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return MARKPOOL_UNTIMED;
#endif
}

/* A duration's bucket is its leading bit's place, and the three bits after it. */
static inline unsigned int markpool_duration_bucket(__u64 ticks)
{
	unsigned int shift = 60 - __builtin_clzll(ticks | 8);

	return shift * 8 + (ticks >> shift);
}

/* The middle of the durations that fall in @bucket. */
static inline __u64 markpool_duration_of(unsigned int bucket)
{
	unsigned int shift = bucket < 8 ? 0 : bucket / 8 - 1;

	return ((__u64)(bucket - shift * 8) << shift) + ((1ULL << shift) >> 1);
}

/* Whether @thread enters @site for the first time; no, if the set is full. */
static inline int
markpool_site_is_new(struct markpool_slots *slots,
		     const struct markpool_thread_slot *thread, __u64 site)
{
	__u64 key = (site ^ (__u64)thread->tid << 42) | 1ULL << 63;
	__u32 hash = markpool_tree_hash(thread->tid, site);

	for (int probe = 0; probe < MARKPOOL_SITE_PROBES; probe++, hash++) {
		__u64 *entry = &slots->sites[hash % MARKPOOL_SCOPE_SITES];
		__u64 found = MARKPOOL_PEEK(*entry);

		if (!found && __atomic_compare_exchange_n(entry, &found, key, 0,
							  __ATOMIC_RELAXED,
							  __ATOMIC_RELAXED))
			return 1;
		if (found == key)
			return 0;
	}
	return 0;
}

/* Counts an outermost call that is checked, and notes that it began at @ticks. */
static inline void markpool_scope_count(struct markpool_scope *scope,
					__u64 ticks)
{
	scope->calls++;
	scope->entered = ticks;
}

/**
 * markpool_scope_enter() - A thread enters a scope
 * @slots: The slots.
 * @index: The thread's, which must be its own: see &markpool_thread_slot.tid.
 * @site: What tells this scope from others: an address in its code.
 * @now: The time, in nanoseconds.
 * @ticks: markpool_ticks(), or %MARKPOOL_UNTIMED.
 *
 * Scopes nest, and only the outermost is a call that is counted and timed.
 */
static inline void markpool_scope_enter(struct markpool_slots *slots,
					__u32 index, __u64 site, __u64 now,
					__u64 ticks)
{
	struct markpool_event event = markpool_event_of(slots, index);
	struct markpool_scope *scope = &event.thread->scope;

	if (scope->depth++)
		return;
	scope->spare_faults = 0;
	if (scope->site != site &&
	    markpool_site_is_new(slots, event.thread, site))
		scope->spare_faults = event.process->first_faults;
	scope->site = site;
	scope->entered = MARKPOOL_UNTIMED;
	if (now >= markpool_scope_start(event.process, event.thread))
		markpool_scope_count(scope, ticks);
}

/* A thread leaves its innermost scope, at @ticks. @durations is its table. */
static inline void markpool_scope_leave(struct markpool_scope *scope,
					__u64 *durations, __u64 ticks)
{
	__u64 entered = scope->entered, taken = ticks - entered;

	if (!scope->depth || --scope->depth || !entered || ticks < entered)
		return;
	/*
	 * Threads that share a table may lose a count, which the median can
	 * bear.
	 */
	durations[markpool_duration_bucket(taken)]++;
	if (taken > scope->longest)
		scope->longest = taken;
}

#endif /* MARKPOOL_SCOPE_H */
