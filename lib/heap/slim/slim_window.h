/* SPDX-License-Identifier: MIT */
/* What a slim heap can do while fork() copies it. The caller holds its lock. */
#ifndef MARK_POOL_HEAP_SLIM_WINDOW_H
#define MARK_POOL_HEAP_SLIM_WINDOW_H

#include <mark/base.h>

struct slim;
struct slim_heap;

/**
 * struct heap_window - A heap during a fork(); places are indices of cells
 * @forking: There is one.
 * @open: Other threads may allocate and free meanwhile.
 * @start: Where their row of blocks starts.
 * @at: Where it ends so far.
 * @end: The end of the free block that it lies in, or 0 if it is at the top.
 * @used: The bytes that were in use before it.
 * @put_off: The last block that they freed, or 0.
 */
struct heap_window {
	bool forking;
	bool open;
	size_t start;
	size_t at;
	size_t end;
	size_t used;
	size_t put_off;
};

/* A heap that is read-only, or that a tool looks at, stays closed. */
void mark_window_open(struct slim_heap *self);
void mark_window_close(struct slim_heap *self);
void mark_window_close_in_child(struct slim_heap *self);

/* For an open window. */
void *mark_window_alloc(struct slim_heap *self, size_t bytes, size_t align);
void mark_window_put_off(struct slim_heap *self, void *block);

/* Whether @block is one whose free was put off. */
bool mark_window_holds(const struct slim *slim, const void *block);

/* Frees the list from @put_off, once the fork is over. Needs no lock. */
void mark_window_catch_up(struct slim_heap *self, size_t put_off);

#endif /* MARK_POOL_HEAP_SLIM_WINDOW_H */
