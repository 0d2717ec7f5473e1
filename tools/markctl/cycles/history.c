// SPDX-License-Identifier: MIT
/* markctl's copy of a ring's latest entries. A program can scribble on its ring. */
#include "cycles/history.h"

/* Far from the end of the clock, so that sums of times cannot overflow. */
#define LATEST_NS (1ULL << 62)

void history_init(struct history *history, const struct markpool_ring *ring,
		  uint32_t ring_entries)
{
	*history = (struct history){ .ring = ring,
				     .ring_entries = ring_entries,
				     .capacity = 2 * (uint64_t)ring_entries };
	if (ring)
		history->entries =
			g_new(struct markpool_entry, history->capacity);
}

void history_clear(struct history *history)
{
	g_free(history->entries);
}

static void append(struct history *history, struct markpool_entry *entry)
{
	uint64_t last =
		history->end ? history_at(history, history->end - 1)->ns : 0;

	entry->ns = entry->ns < LATEST_NS ? MAX(entry->ns, last) : last;
	history->entries[history->end++ & (history->capacity - 1)] = *entry;
}

static void skip_to(struct history *history, uint64_t position)
{
	struct markpool_entry gap = { .kind = HISTORY_GAP };

	history->lost += position - history->tail;
	history->tail = position;
	if (!history->end ||
	    history_at(history, history->end - 1)->kind != HISTORY_GAP)
		append(history, &gap);
}

static uint64_t head_of(const struct history *history)
{
	return __atomic_load_n(&history->ring->head, __ATOMIC_RELAXED);
}

/* Returns false if the entry at the tail has yet to be written. */
static bool read_entry(struct history *history)
{
	const struct markpool_entry *shared =
		&history->ring
			 ->entries[history->tail & (history->ring_entries - 1)];
	uint32_t sequence =
		__atomic_load_n(&shared->sequence, __ATOMIC_ACQUIRE);
	struct markpool_entry entry = *shared;
	uint64_t head;

	/* Pairs with the fence in markpool_ring_write(). */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	head = head_of(history);
	if (head - history->tail > history->ring_entries) {
		/* The oldest that are left would soon be overwritten too. */
		skip_to(history, head - history->ring_entries / 8 * 7);
		return true;
	}
	if (sequence != (uint32_t)(history->tail + 1))
		return false;
	history->tail++;
	append(history, &entry);
	return true;
}

void history_read(struct history *history, bool last)
{
	uint64_t head = history->ring ? head_of(history) : 0;

	/* It has been scribbled on, and what is written next would go unread. */
	if (head < history->tail) {
		history->lost++;
		history->tail = head;
		skip_to(history, head);
	}
	for (uint32_t left = history->ring_entries;
	     left && history->tail < head; left--) {
		if (read_entry(history))
			continue;
		if (!last && head - history->tail < history->ring_entries / 2)
			break;
		skip_to(history, history->tail + 1);
	}
}

uint64_t history_find(const struct history *history, uint64_t ns)
{
	uint64_t low = history_start(history), high = history->end;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (history_at(history, middle)->ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t history_since(const struct history *history)
{
	uint64_t start = history_start(history);

	return start ? history_at(history, start)->ns : 0;
}

unsigned int history_stack(const struct history *history, uint64_t position,
			   uint32_t *source, __u64 frames[MARKPOOL_RING_DEPTH])
{
	unsigned int depth = 0;

	while (++position < history->end) {
		const struct markpool_entry *entry =
			history_at(history, position);

		if (entry->kind != MARKPOOL_ENTRY_STACK)
			return entry->kind == HISTORY_GAP ? 0 : depth;
		*source = entry->stack.source;
		for (uint32_t at = 0;
		     at < MIN(entry->stack.count, MARKPOOL_ENTRY_FRAMES) &&
		     depth < MARKPOOL_RING_DEPTH;
		     at++)
			frames[depth++] = entry->stack.frames[at];
	}
	return depth;
}
