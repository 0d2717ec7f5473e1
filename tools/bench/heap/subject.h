/* SPDX-License-Identifier: MIT */
/* The allocator under test, behind calls that cost it nothing. */
#ifndef BENCH_HEAP_SUBJECT_H
#define BENCH_HEAP_SUBJECT_H

#include <stdlib.h>

#include <mark.h>

#include "plan.h"

enum interface {
	BY_HEAP,
	BY_MALLOC,
	BY_PEER
};

/* A peer's pool has the three calls; a heap of ours has @flags. */
struct subject {
	enum interface interface;
	unsigned int flags;
	void *pool;
	void *(*create)(void *buffer, size_t size);
	void *(*alloc)(void *pool, size_t bytes);
	void (*free)(void *pool, void *block);
	void *(*realloc)(void *pool, void *block, size_t bytes);
};

/* "malloc", one of our heaps by name, or the path of TLSF or o1heap. */
struct subject subject_named(const char *name);

/* Starts afresh in @buffer, unless it is malloc(). False if that is refused. */
bool subject_start(struct subject *subject, void *buffer, size_t size);

/* The same, in resident memory of its own. */
void subject_start_resident(struct subject *subject, size_t size);

/* For a peer that has no realloc. */
void *subject_move(const struct subject *subject, uint32_t *block,
		   size_t bytes);

/* Calls @function(interface, ...) with the interface as a constant. */
#define SPECIALISE(subject, function, ...)                                    \
	((subject)->interface == BY_HEAP ? function(BY_HEAP, __VA_ARGS__) :   \
	 (subject)->interface == BY_MALLOC ?                                  \
					   function(BY_MALLOC, __VA_ARGS__) : \
					   function(BY_PEER, __VA_ARGS__))

MARK_INLINE void *subject_alloc(enum interface by, const struct subject *s,
				size_t bytes)
{
	if (by == BY_HEAP)
		return mark_heap_alloc(s->pool, bytes);
	return by == BY_MALLOC ? malloc(bytes) : s->alloc(s->pool, bytes);
}

MARK_INLINE void subject_free(enum interface by, const struct subject *s,
			      void *block)
{
	if (by == BY_HEAP)
		mark_heap_free(s->pool, block);
	else if (by == BY_MALLOC)
		free(block);
	else
		s->free(s->pool, block);
}

MARK_INLINE void *subject_realloc(enum interface by, const struct subject *s,
				  void *block, size_t bytes)
{
	if (by == BY_HEAP)
		return mark_heap_realloc(s->pool, block, bytes);
	if (by == BY_MALLOC)
		return realloc(block, bytes);
	return s->realloc ? s->realloc(s->pool, block, bytes) :
			    subject_move(s, block, bytes);
}

/* Makes one call, and writes to the block. False if the pool is full. */
MARK_INLINE bool subject_call(enum interface by, const struct subject *s,
			      struct call call, uint32_t **slots)
{
	uint32_t *block;

	if (call.kind == CALL_FREE) {
		subject_free(by, s, slots[call.slot]);
		return true;
	}
	if (call.kind == CALL_ALLOC)
		block = subject_alloc(by, s, call.bytes);
	else
		block = subject_realloc(by, s, slots[call.slot], call.bytes);
	if (mark_unlikely(!block))
		return false;
	*block = call.bytes;
	slots[call.slot] = block;
	return true;
}

/* Makes the first @count calls of @plan. False if the pool is full. */
bool subject_replay(const struct subject *subject, const struct plan *plan,
		    size_t count, uint32_t **slots);

#endif /* BENCH_HEAP_SUBJECT_H */
