// SPDX-License-Identifier: MIT
/* The queues that are written in C. */
#include "contestants.h"

#include <ck_ring.h>
#include <jack/ringbuffer.h>
#include <mark.h>
#include <stdlib.h>

static void *ours_create(void)
{
	return mark_queue_create(mark_external_pool(), sizeof(struct item),
				 CAPACITY);
}

/* These are calls already, so they get no wrapper. */
bool ours_push(void *queue,
	       const struct item *item) __asm__("mark_queue_try_push");
bool ours_pop(void *queue, struct item *item) __asm__("mark_queue_try_pop");

const struct contestant ours = { "markpool", false,	ours_create,
				 NULL,	     ours_push, ours_pop };

CK_RING_PROTOTYPE(item, item)

struct ck_queue {
	struct ck_ring ring;
	struct item items[CAPACITY] __attribute__((aligned(64)));
};

static void *ck_create(void)
{
	struct ck_queue *queue = aligned_alloc(64, sizeof(*queue));

	ck_ring_init(&queue->ring, CAPACITY);
	return queue;
}

#define CK_CALLS(kind)                                                    \
	static bool kind##_push(void *handle, const struct item *item)    \
	{                                                                 \
		struct ck_queue *queue = handle;                          \
		return ck_ring_enqueue_##kind##_item(                     \
			&queue->ring, queue->items, (struct item *)item); \
	}                                                                 \
	static bool kind##_pop(void *handle, struct item *item)           \
	{                                                                 \
		struct ck_queue *queue = handle;                          \
		return ck_ring_dequeue_##kind##_item(&queue->ring,        \
						     queue->items, item); \
	}

CK_CALLS(mpsc)
CK_CALLS(spsc)

const struct contestant ck_many = { "CK", false,     ck_create,
				    NULL, mpsc_push, mpsc_pop };
const struct contestant ck_single = { "CK-spsc", true,	    ck_create,
				      NULL,	 spsc_push, spsc_pop };

static void *jack_create(void)
{
	return jack_ringbuffer_create(CAPACITY * sizeof(struct item));
}

/* JACK's ring holds bytes, and would pass part of an item. */
static bool jack_push(void *ring, const struct item *item)
{
	return jack_ringbuffer_write_space(ring) >= sizeof(*item) &&
	       jack_ringbuffer_write(ring, (const char *)item, sizeof(*item));
}

static bool jack_pop(void *ring, struct item *item)
{
	return jack_ringbuffer_read_space(ring) >= sizeof(*item) &&
	       jack_ringbuffer_read(ring, (char *)item, sizeof(*item));
}

const struct contestant jack = { "JACK", true,	    jack_create,
				 NULL,	 jack_push, jack_pop };
