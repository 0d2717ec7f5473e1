/* SPDX-License-Identifier: MIT */
/* The pools that a program has without making them. */
#ifndef MARK_DEFAULT_H
#define MARK_DEFAULT_H

#include <mark/config.h>

MARK_BEGIN_DECLS

/**
 * mark_default_pool() - The one runtime heap
 *
 * It is made at its first use, as MARK_CONFIG() or the environment say, and
 * lasts as long as the process. libmark-malloc.so serves malloc() from it, and
 * mark_seal() completes it.
 *
 * Return: The pool, which any thread may use.
 */
__attribute__((const)) struct mark_pool *mark_default_pool(void);

/**
 * mark_default_collection() - The collection that never ends
 *
 * Its objects come from the default pool. It counts them, and has no limit
 * and no finaliser.
 *
 * Return: The collection, which any thread may use.
 */
MARK_NEEDS_SM2 __attribute__((const)) struct mark_pool *
mark_default_collection(void);

/**
 * mark_external_pool() - Storage that is managed outside libmark
 *
 * Return: What MARK_CONFIG() binds it to; by default, malloc() and free().
 */
MARK_NEEDS_SM3 __attribute__((const)) struct mark_pool *
mark_external_pool(void);

/**
 * mark_null_pool() - The pool for code that must not allocate
 *
 * Return: What MARK_CONFIG() binds it to; by default, a pool that refuses all.
 */
MARK_NEEDS_SM3 __attribute__((const)) struct mark_pool *mark_null_pool(void);

/*
 * The kind of default pool at this level. The library has level 4's, and a
 * lower level overrides it from here, so that a static link leaves it out.
 */
extern const struct mark_pool_kind *mark_level_kind
	__attribute__((visibility("default")));

#if MARK_SM < 3
__attribute__((weak))
const struct mark_pool_kind *mark_level_kind = MARK_KIND_ALLOC_ONLY;
#elif MARK_SM == 3
__attribute__((weak))
const struct mark_pool_kind *mark_level_kind = MARK_KIND_SLIM;
#endif

MARK_END_DECLS

#endif /* MARK_DEFAULT_H */
