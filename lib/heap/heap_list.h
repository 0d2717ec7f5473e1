/* SPDX-License-Identifier: MIT */
/* The list of shared heaps, and their way through fork(). */
#ifndef MARK_HEAP_HEAP_LIST_H
#define MARK_HEAP_HEAP_LIST_H

#include <mark/base.h>

struct heap;

void mark_heaps_add(struct heap *heap);
void mark_heaps_remove(struct heap *heap);

/* Removes every heap whose header lies in the @bytes at @start. */
void mark_heaps_forget(const void *start, size_t bytes);

/* Waits for a fork() in another thread, which inherits our priority. */
void mark_heaps_outwait_fork(void);

/* Whether this thread is inside fork(), and has prepared the heaps for it. */
extern MARK_TLS bool mark_is_forking;

/*
 * For a call that is made inside fork(), by another library's handler. In the
 * child that may run before ours, and then this makes the heaps sound first.
 */
MARK_COLD void mark_heaps_catch_up(void);

#endif /* MARK_HEAP_HEAP_LIST_H */
