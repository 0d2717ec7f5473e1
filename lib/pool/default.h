/* SPDX-License-Identifier: MIT */
/* The default pool: an alias for another, with a place for a watcher. */
#ifndef MARK_POOL_DEFAULT_H
#define MARK_POOL_DEFAULT_H

#include <mark/config.h>

/**
 * struct mark_watcher - Sees each call on the default pool, malloc's included
 * @admit: Comes before an allocation, and refuses it by returning false.
 * @served: Comes after one that was admitted. @block is NULL if the pool is
 *	full.
 * @freeing: Comes before @block, never NULL, is freed.
 *
 * They run on the calling thread, with no lock of the pool's held.
 */
struct mark_watcher {
	bool (*admit)(size_t bytes);
	void (*served)(void *block, size_t bytes);
	void (*freeing)(void *block);
};

/**
 * struct mark_default - The alias
 * @pool: What mark_default_pool() returns.
 * @target: The pool behind it; NULL until mark_default_target() has run.
 * @watcher: NULL until mark_default_watch() has run; never NULL again.
 * @divert: Set by libmark-malloc, which bypasses @pool. Once this returns,
 *	malloc on every thread must call @watcher.
 * @full: If set, hears of each request that a full pool refused, watched or
 *	not.
 * @seals: Seals that the watcher enforces, for the statistics to show.
 */
struct mark_default {
	struct mark_pool pool;
	struct mark_pool *target;
	const struct mark_watcher *watcher;
	void (*divert)(void);
	void (*full)(size_t bytes);
	unsigned int seals;
};

/*
 * The pool behind the alias, made on first use without calling malloc. Where
 * it cannot be made as configured, the program ends with the cause.
 */
struct mark_pool *mark_default_target(void);

void mark_default_watch(const struct mark_watcher *watcher);

#endif /* MARK_POOL_DEFAULT_H */
