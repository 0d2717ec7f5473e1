/* SPDX-License-Identifier: MIT */
/*
 * markctl's copy of a ring's latest entries. It holds more than the ring does, so
 * a cycle can be looked into some time after it ended.
 */
#ifndef MARKCTL_CYCLES_HISTORY_H
#define MARKCTL_CYCLES_HISTORY_H

#include <glib.h>
#include <stdbool.h>

#include "run/protocol.h"

/* The kind of an entry that stands where some were lost. */
#define HISTORY_GAP 0xff

/* Positions count up for ever. No entry's time is before that of the last. */
struct history {
	const struct markpool_ring *ring; /* NULL if there is none */
	uint32_t ring_entries;
	uint64_t tail; /* the position in the ring that is to be read next */
	uint64_t lost;
	struct markpool_entry *entries;
	uint64_t capacity;
	uint64_t end;
};

void history_init(struct history *history, const struct markpool_ring *ring,
		  uint32_t ring_entries);
void history_clear(struct history *history);

/*
 * Copies what is new in the ring. An entry that is still being written holds up
 * those after it, unless it has done so for long, or this is the @last reading.
 */
void history_read(struct history *history, bool last);

static inline uint64_t history_start(const struct history *history)
{
	return history->end - MIN(history->end, history->capacity);
}

static inline const struct markpool_entry *
history_at(const struct history *history, uint64_t position)
{
	return &history->entries[position & (history->capacity - 1)];
}

/* The position of the first entry that is not before @ns, or the end. */
uint64_t history_find(const struct history *history, uint64_t ns);

/* The time from which nothing has been forgotten. */
uint64_t history_since(const struct history *history);

/* Copies the stack that follows the entry at @position. Returns its depth. */
unsigned int history_stack(const struct history *history, uint64_t position,
			   uint32_t *source, __u64 frames[MARKPOOL_RING_DEPTH]);

/* Points @entry at each entry from @from to @to inclusive; @at is its position. */
#define for_each_entry(entry, at, history, from, to)          \
	for (uint64_t at = history_find(history, from);       \
	     at < (history)->end &&                           \
	     ((entry) = history_at(history, at))->ns <= (to); \
	     at++)

#endif /* MARKCTL_CYCLES_HISTORY_H */
