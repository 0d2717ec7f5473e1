// SPDX-License-Identifier: MIT
/*
 * The queue: a ring of pointers to cells, each of which holds one item.
 *
 * A producer claims the cell at the tail with one compare-and-swap, fills it, and
 * marks it full. The consumer takes the first full cell from the head on. If it
 * has to pass cells that are still being filled, it moves their pointers one place
 * on, and puts the emptied cell's at the head. So the head always advances, and a
 * producer that is preempted keeps its cell but no place in the ring.
 *
 * A position is a lap in its high bits, and an offset into the ring in its low ones.
 * Positions only grow, so a compare-and-swap never takes a later one for an earlier.
 */
#include <mark/queue.h>

#include <sys/param.h>

#include "channel/channel.h"
#include "core/futex.h"

/* The longest sleep while a push is under way: see sleep_until(). */
#define RECHECK_NS 1000000

struct cell {
	uint64_t full;
	char item[];
};

/**
 * struct place - An entry of the ring
 * @cell: Its cell for now. Only the consumer changes it.
 * @step: The distance to the next position. The last place's goes to the next lap.
 */
struct place {
	struct cell *cell;
	uint64_t step;
};

/**
 * struct mark_queue - A queue. Its cells follow the ring.
 * @block: Its memory.
 * @item_size: The bytes in an item.
 * @mask: The bits of a position that are its offset. A lap is one more.
 * @tail: The next position to claim.
 * @limit: The head as a producer last saw it, plus a lap. It spares producers the
 *	consumer's cache line until the queue seems full.
 * @asleep: 1 while the consumer needs waking. It sleeps on this word.
 * @head: The oldest position that has been claimed and not emptied.
 * @ring: One place for each item that it can hold.
 */
struct mark_queue {
	struct channel_block block;
	size_t item_size;
	uint64_t mask;

	uint64_t tail OWN_LINE;
	uint64_t limit;
	uint32_t asleep;

	uint64_t head OWN_LINE;

	struct place ring[] OWN_LINE;
};

struct mark_queue *(mark_queue_create)(struct mark_pool *pool, size_t item_size,
				       size_t count)
{
	const size_t stride = mark_align_up(sizeof(struct cell) + item_size,
					    __alignof__(struct cell));
	struct mark_queue *queue = (struct mark_queue *)mark_channel_create(
		pool, "a queue", sizeof(*queue) + CACHE_LINE, item_size,
		sizeof(struct place) + stride, count);
	const uint64_t last = (count - 1) * sizeof(struct place);
	uintptr_t cells;

	if (!queue)
		return NULL;
	queue->item_size = item_size;
	queue->mask = sizeof(struct place) - 1;
	while (queue->mask < last)
		queue->mask = 2 * queue->mask + 1;
	cells = mark_align_up((uintptr_t)&queue->ring[count], CACHE_LINE);
	for (size_t i = 0; i < count; i++)
		queue->ring[i] =
			(struct place){ (struct cell *)(cells + i * stride),
					sizeof(struct place) };
	queue->ring[count - 1].step = queue->mask + 1 - last;
	return queue;
}

void mark_queue_destroy(struct mark_queue *queue)
{
	if (queue)
		mark_pool_free(queue->block.pool, queue, queue->block.bytes);
}

MARK_INLINE struct place *place_at(struct mark_queue *queue, uint64_t position)
{
	return (struct place *)((char *)queue->ring + (position & queue->mask));
}

MARK_INLINE uint64_t after(struct mark_queue *queue, uint64_t position)
{
	return position + place_at(queue, position)->step;
}

/*
 * The ring's entries are relaxed: @head and @tail order them. They are atomic only
 * because a producer with a stale position, whose claim will fail, may read one.
 */
MARK_INLINE struct cell *cell_at(struct mark_queue *queue, uint64_t position)
{
	return step_load(place_at(queue, position)->cell, RELAXED);
}

MARK_INLINE bool has_room(struct mark_queue *queue, uint64_t tail)
{
	uint64_t limit;

	/*
	 * Acquiring @head puts the consumer's reading of a cell, and its changes to
	 * the ring, before our use of them. @limit passes that on to other
	 * producers. A late store may lower it, which only costs another look.
	 */
	if (mark_likely(tail < step_load(queue->limit, ACQUIRE)))
		return true;
	limit = step_load(queue->head, ACQUIRE) + queue->mask + 1;
	if (tail >= limit)
		return false;
	step_store(queue->limit, limit, RELEASE);
	return true;
}

static __attribute__((noinline)) bool wake(struct mark_queue *queue)
{
	mark_futex_clear_and_wake(&queue->asleep);
	return true;
}

MARK_INLINE bool push(struct mark_queue *queue, const void *item, size_t size)
{
	/* Relaxed, as a stale value only makes the claim fail. */
	uint64_t tail = step_load(queue->tail, RELAXED), next;
	struct cell *cell;

	/*
	 * The claim releases this thread's earlier pushes, and its reading of the
	 * ring, to pop_past(). It is sequentially consistent for sleep_until().
	 */
	do {
		if (!has_room(queue, tail))
			return false;
		next = after(queue, tail);
		cell = cell_at(queue, tail);
	} while (!step_cas(queue->tail, tail, next, SEQ_CST));
	mark_assert(!__atomic_load_n(&cell->full, __ATOMIC_RELAXED));
	channel_copy(cell->item, item, size);
	/* This releases the item to is_full(). */
	step_store(cell->full, 1, RELEASE);
	if (mark_unlikely(step_load(queue->asleep, SEQ_CST)))
		return wake(queue);
	return true;
}

static __attribute__((noinline)) bool push_any(struct mark_queue *queue,
					       const void *item)
{
	return push(queue, item, queue->item_size);
}

bool mark_queue_try_push(struct mark_queue *queue, const void *item)
{
	if (!channel_is_small(queue->item_size))
		return push_any(queue, item);
	return push(queue, item, queue->item_size);
}

MARK_INLINE bool is_full(struct cell *cell)
{
	return step_load(cell->full, ACQUIRE);
}

/* Empties @cell, which is at the head, and moves the head to @next. */
MARK_INLINE bool take(struct mark_queue *queue, uint64_t next,
		      struct cell *cell, void *item, size_t size)
{
	mark_assert(place_at(queue, queue->head)->cell == cell);
	channel_copy(item, cell->item, size);
	/* The store to @head releases the cell, with this, to has_room(). */
	step_store(cell->full, 0, RELAXED);
	step_store(queue->head, next, RELEASE);
	return true;
}

/* Takes the first full cell. It passes at most one for each push under way. */
static __attribute__((noinline)) bool pop_past(struct mark_queue *queue,
					       void *item)
{
	const uint64_t head = queue->head;
	/*
	 * After this acquire, a push that returned before any of these claims shows
	 * as full. So one pass from the head keeps the order of pushes.
	 */
	const uint64_t tail = step_load(queue->tail, ACQUIRE);
	struct cell *moved;
	uint64_t found = head;

	mark_assert(tail - head <= queue->mask + 1);
	while (found != tail && !is_full(cell_at(queue, found)))
		found = after(queue, found);
	if (found == tail)
		return false;
	moved = cell_at(queue, found);
	for (uint64_t at = head; at <= found; at = after(queue, at)) {
		struct cell *next = cell_at(queue, at);

		step_store(place_at(queue, at)->cell, moved, RELAXED);
		moved = next;
	}
	return take(queue, after(queue, head), moved, item, queue->item_size);
}

static __attribute__((noinline)) bool
take_any(struct mark_queue *queue, void *item, uint64_t next, struct cell *cell)
{
	return take(queue, next, cell, item, queue->item_size);
}

bool mark_queue_try_pop(struct mark_queue *queue, void *item)
{
	const uint64_t head = queue->head, next = after(queue, head);
	struct cell *cell = cell_at(queue, head);

	if (!is_full(cell))
		return pop_past(queue, item);
	if (!channel_is_small(queue->item_size))
		return take_any(queue, item, next, cell);
	return take(queue, next, cell, item, queue->item_size);
}

/*
 * The consumer stores @asleep and then loads @tail; a producer changes @tail and
 * then loads @asleep. All four are sequentially consistent, so a producer whose
 * claim is not seen here will wake us.
 *
 * One whose claim is seen nearly always will too, but nothing orders its store to
 * the cell before its load of @asleep. A fence there would double the cost of each
 * push, so in that case the sleep is kept short instead.
 */
static bool sleep_until(struct mark_queue *queue, void *item,
			uint64_t deadline_ns)
{
	bool popped = false;

	step_store(queue->asleep, 1, SEQ_CST);
	if (step_load(queue->tail, SEQ_CST) != queue->head) {
		const uint64_t soon = mark_clock() + RECHECK_NS;

		popped = mark_queue_try_pop(queue, item);
		deadline_ns = MIN(deadline_ns, soon);
	}
	if (!popped)
		mark_futex_wait(&queue->asleep, 1, deadline_ns);
	/* Relaxed is enough: a producer that misses this makes a needless wake. */
	step_store(queue->asleep, 0, RELAXED);
	return popped || mark_queue_try_pop(queue, item);
}

bool mark_queue_pop_until(struct mark_queue *queue, void *item,
			  uint64_t deadline_ns)
{
	bool popped = mark_queue_try_pop(queue, item);

	while (!popped && mark_clock() < deadline_ns)
		popped = sleep_until(queue, item, deadline_ns);
	return popped;
}
