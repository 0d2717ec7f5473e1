/* SPDX-License-Identifier: MIT */
/* The default pool: an alias for another, with a place for an observer. */
#ifndef MARK_POOL_DEFAULT_H
#define MARK_POOL_DEFAULT_H

#include <mark/config.h>

/**
 * struct mark_observer - Hears of calls on the default pool
 * @admit: Comes before an allocation, and refuses it by returning false.
 * @served: Comes after one that was admitted. @block is NULL if the pool is
 *	full.
 * @freeing: Comes before @block, never NULL, is freed.
 *
 * It hears of each direct call, and of the malloc() calls that are diverted:
 * see heap/routing.h. A malloc() that finds the pool full comes to @served even
 * if it is not diverted, and then without @admit.
 *
 * They run on the calling thread, with no lock of the pool's held.
 */
struct mark_observer {
	bool (*admit)(size_t bytes);
	void (*served)(void *block, size_t bytes);
	void (*freeing)(void *block);
};

/**
 * struct mark_default - The alias
 * @pool: What mark_default_pool() returns.
 * @target: The pool behind it; NULL until mark_default_target() has run.
 * @observer: NULL until mark_default_observe() has run.
 * @serves_malloc: Set by libmark-malloc, which calls @target itself.
 * @seals: Seals that the observer enforces, for the statistics to show.
 * @spares: If set, says whether the calling thread is exempt from @seals.
 */
struct mark_default {
	struct mark_pool pool;
	struct mark_pool *target;
	const struct mark_observer *_Atomic observer;
	_Atomic bool serves_malloc;
	unsigned int seals;
	bool (*_Atomic spares)(void);
};

/*
 * The pool behind the alias, made on first use without calling malloc. Where
 * it cannot be made as configured, the program ends with the cause.
 */
struct mark_pool *mark_default_target(void);

/* Replaces the observer. This alone does not slow malloc(). */
void mark_default_observe(const struct mark_observer *observer);

#endif /* MARK_POOL_DEFAULT_H */
