// SPDX-License-Identifier: MIT
/*
 * The latest value, in three buffers. The writer and the reader each own one, and
 * swap theirs for the third.
 *
 * Each swap releases the buffer that it gives up and acquires the one that it
 * gets: the reader must see what was written, and the writer must not write until
 * the reading is done.
 */
#include <mark/latest.h>

#include "channel/channel.h"

/* In @spare: the reader has yet to see that buffer. */
#define FRESH 1

/**
 * struct mark_latest - A latest value
 * @block: Its memory.
 * @size: The bytes in the value.
 * @writers: The buffer that the next write fills.
 * @spare: The address of the buffer that neither owns, and perhaps %FRESH.
 * @readers: The buffer that the last read copied.
 * @buffers: All three, each in cache lines of its own.
 */
struct mark_latest {
	struct channel_block block;
	size_t size;
	char *writers OWN_LINE;
	uintptr_t spare OWN_LINE;
	char *readers OWN_LINE;
	char buffers[] OWN_LINE;
};

struct mark_latest *(mark_latest_create)(struct mark_pool *pool, size_t size)
{
	const size_t stride = mark_align_up(size, CACHE_LINE);
	struct mark_latest *latest = (struct mark_latest *)mark_channel_create(
		pool, "a latest value", sizeof(*latest), size, stride, 3);

	if (!latest)
		return NULL;
	latest->size = size;
	latest->writers = latest->buffers;
	latest->spare = (uintptr_t)latest->buffers + stride;
	latest->readers = latest->buffers + 2 * stride;
	return latest;
}

void mark_latest_destroy(struct mark_latest *latest)
{
	if (latest)
		mark_pool_free(latest->block.pool, latest, latest->block.bytes);
}

void mark_latest_write(struct mark_latest *latest, const void *value)
{
	char *buffer = latest->writers;
	uintptr_t spare;

	channel_copy(buffer, value, latest->size);
	spare = step_swap(latest->spare, (uintptr_t)buffer | FRESH, ACQ_REL);
	latest->writers = (char *)(spare & ~(uintptr_t)FRESH);
	mark_assert(latest->writers != buffer);
}

bool mark_latest_read(struct mark_latest *latest, void *value)
{
	/* Relaxed, as only the reader clears the flag, and the swap acquires. */
	const bool fresh = step_load(latest->spare, RELAXED) & FRESH;

	if (fresh) {
		const uintptr_t old = (uintptr_t)latest->readers;

		latest->readers =
			(char *)(step_swap(latest->spare, old, ACQ_REL) -
				 FRESH);
		mark_assert((uintptr_t)latest->readers % CACHE_LINE == 0);
	}
	channel_copy(value, latest->readers, latest->size);
	return fresh;
}
