/* SPDX-License-Identifier: MIT */
/* A bounded queue from any number of threads to one, with no lock. */
#ifndef MARK_QUEUE_H
#define MARK_QUEUE_H

#include <mark/delay.h>
#include <mark/verbs.h>

MARK_BEGIN_DECLS

struct mark_queue;

struct mark_queue *mark_queue_create(struct mark_pool *pool, size_t item_size,
				     size_t count);

/**
 * mark_queue_create() - Make a queue
 * @pool: Any pool. The queue is one block of it, whose pages are all touched now.
 * @item_size: The bytes in an item. Items are copied as memcpy() would.
 * @count: How many items it holds. It need not be a power of two.
 *
 * Return: The queue; or NULL, with the cause in mark_last_error() and errno:
 * EINVAL if @item_size or @count is 0, ENOMEM if the pool refuses.
 */
#define mark_queue_create(pool, item_size, count) \
	mark_queue_create(mark_as_pool(pool), item_size, count)

/**
 * mark_queue_destroy() - Give a queue back to its pool, with any items in it
 * @queue: The queue, or NULL. Every call on it must have returned, including
 *	the push of an item that has been popped already.
 */
void mark_queue_destroy(struct mark_queue *queue);

/**
 * mark_queue_try_push() - Add an item, if there is room
 * @queue: The queue.
 * @item: What to copy in.
 *
 * A producer that is stopped in this call keeps the room of one item, and holds
 * up neither the other producers nor the consumer.
 *
 * Context: Any thread, or a signal handler. It never waits. Its only system call
 * wakes a consumer that is asleep in mark_queue_pop_until().
 *
 * Return: true, or false if the queue is full.
 */
bool mark_queue_try_push(struct mark_queue *queue, const void *item);

/**
 * mark_queue_try_pop() - Take the oldest item, if there is one
 * @queue: The queue.
 * @item: Receives it.
 *
 * If one push returned before another began, its item comes out first. The
 * consumer sees all that the producer wrote before the push.
 *
 * Context: One thread at a time. It never waits, and makes no system call.
 *
 * Return: true, or false if the queue is empty.
 */
bool mark_queue_try_pop(struct mark_queue *queue, void *item);

/**
 * mark_queue_pop_until() - Take the oldest item, sleeping until there is one
 * @queue: The queue.
 * @item: Receives it.
 * @deadline_ns: A value of mark_clock(), or MARK_FOREVER.
 *
 * Context: One thread at a time. Signals do not end the wait.
 *
 * Return: true, or false if the queue is empty and the deadline has passed.
 */
bool mark_queue_pop_until(struct mark_queue *queue, void *item,
			  uint64_t deadline_ns);

MARK_END_DECLS

#endif /* MARK_QUEUE_H */
