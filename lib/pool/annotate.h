/* SPDX-License-Identifier: MIT */
/*
 * Shows a pool's blocks to AddressSanitizer and Valgrind, as malloc's are
 * shown. A pool asks mark_annotating() once, when it is made, and if so keeps
 * off its inline paths and calls the rest. @pool only names the pool.
 */
#ifndef MARK_POOL_ANNOTATE_H
#define MARK_POOL_ANNOTATE_H

#include <mark/base.h>

/* What to leave between blocks while annotating, so that an overrun shows. */
#define MARK_REDZONE 16

bool mark_annotating(void);

/*
 * Forbids the @bytes at @start, where the pool's blocks will lie. Unless they
 * are @its_own, they may be a block of another pool.
 */
void mark_annotate_create(const void *pool, void *start, size_t bytes,
			  bool its_own);
void mark_annotate_grow(void *start, size_t bytes);

/* Forgets every block, and allows the @bytes at @start again. */
void mark_annotate_destroy(const void *pool, void *start, size_t bytes);

void mark_annotate_alloc(const void *pool, void *block, size_t bytes);
void mark_annotate_free(const void *pool, void *block, size_t bytes);

/*
 * Between these Valgrind lets the thread use forbidden memory, for the pool's
 * own records. They nest. For AddressSanitizer, build such code without it.
 */
void mark_annotate_enter(void);
void mark_annotate_leave(void);

#endif /* MARK_POOL_ANNOTATE_H */
