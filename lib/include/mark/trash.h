/* SPDX-License-Identifier: MIT */
/* Hands blocks to another thread to free. */
#ifndef MARK_TRASH_H
#define MARK_TRASH_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/**
 * struct mark_trash - Blocks that wait to be freed. All zeroes is an empty one.
 * @put: Private. The newest block that the taker has yet to see.
 * @taken: Private. The taker's own list.
 */
struct mark_trash {
	struct mark_trash_link *put;
	struct mark_trash_link *taken;
};

/**
 * mark_trash_put() - Leave a block for another thread to free
 * @trash: Where.
 * @block: A block from any allocator, or NULL. It must have the size and the
 *	alignment of a pointer at least, since its first bytes become a link.
 *
 * There is no limit, so this cannot fail. If the block's contents are still
 * needed, as by a destructor, give the address of a spare pointer within it.
 *
 * Context: Any thread, or a signal handler. It takes no lock, and makes no
 * system call.
 */
void mark_trash_put(struct mark_trash *trash, void *block);

/**
 * mark_trash_take() - Take one of the blocks, in no set order
 * @trash: From where.
 *
 * Context: One thread at a time. It has no loop, lock or system call.
 *
 * Return: What was given to mark_trash_put(), or NULL if nothing is left.
 */
void *mark_trash_take(struct mark_trash *trash);

MARK_END_DECLS

#endif /* MARK_TRASH_H */
