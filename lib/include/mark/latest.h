/* SPDX-License-Identifier: MIT */
/* The latest value of something, from one thread to another, with no waiting. */
#ifndef MARK_LATEST_H
#define MARK_LATEST_H

#include <mark/verbs.h>

MARK_BEGIN_DECLS

struct mark_latest;

struct mark_latest *mark_latest_create(struct mark_pool *pool, size_t size);

/**
 * mark_latest_create() - Make a place for a value, which starts as zeroes
 * @pool: Any pool. One block of it holds three copies of the value.
 * @size: The bytes in the value, which is copied as memcpy() would.
 *
 * Return: The place; or NULL, with the cause in mark_last_error() and errno:
 * EINVAL if @size is 0, ENOMEM if the pool refuses.
 */
#define mark_latest_create(pool, size) \
	mark_latest_create(mark_as_pool(pool), size)

/**
 * mark_latest_destroy() - Give the place back to its pool
 * @latest: The place, or NULL. Every call on it must have returned.
 */
void mark_latest_destroy(struct mark_latest *latest);

/**
 * mark_latest_write() - Replace the value, whether or not it has been read
 * @latest: The place.
 * @value: What to copy in.
 *
 * Context: One thread at a time. It has no loop, lock or system call.
 */
void mark_latest_write(struct mark_latest *latest, const void *value);

/**
 * mark_latest_read() - Copy out the value of the last write, whole
 * @latest: The place.
 * @value: Receives it, whether or not it is new.
 *
 * The reader sees all that the writer wrote before that write.
 *
 * Context: One thread at a time. It has no loop, lock or system call.
 *
 * Return: true if there has been a write since the last read.
 */
bool mark_latest_read(struct mark_latest *latest, void *value);

MARK_END_DECLS

#endif /* MARK_LATEST_H */
