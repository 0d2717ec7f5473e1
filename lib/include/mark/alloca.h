/* SPDX-License-Identifier: MIT */
/* alloca from a bounded pool. */
#ifndef MARK_ALLOCA_H
#define MARK_ALLOCA_H

#include <mark/exception.h>
#include <mark/scratch.h>

MARK_BEGIN_DECLS

/**
 * mark_alloca() - Take a block from this thread's alloca pool
 * @bytes: Its size.
 *
 * The block lasts until the innermost MARK_FRAME or instrumented call ends.
 *
 * Return: The block, aligned to 16 bytes. Raises mark_storage_error if it
 * does not fit, unless mark_alloca_set_hook() says otherwise.
 */
#define mark_alloca(bytes) mark_alloca_at(bytes, __FILE__, __LINE__)

MARK_UNTRACED void mark_frame_leave(const size_t *used)
{
	struct mark_alloca_owner *owner = mark_state.owner;

	/* In instrumented code, the frame may hold owner records. Unlink them. */
	while (mark_unlikely(owner) && owner->alloca_used >= *used) {
		mark_state.calls = owner->calls;
		owner = owner->outer;
		mark_state.owner = owner;
	}
	mark_barrier();
	mark_state.alloca_used = *used;
}

/**
 * define MARK_FRAME - Free, when the block ends, the alloca blocks after this
 */
#define MARK_FRAME                                                   \
	const size_t MARK_PASTE(mark_frame_, __COUNTER__)            \
		__attribute__((cleanup(mark_frame_leave), unused)) = \
			mark_state.alloca_used

/**
 * typedef mark_alloca_hook_fn - Decides what a failed alloca does
 * @bytes: The size that did not fit.
 *
 * Return: What alloca is to return: NULL, or memory that the hook looks after.
 * It may instead raise, jump or exit.
 */
typedef void *mark_alloca_hook_fn(size_t bytes);

/**
 * mark_alloca_set_hook() - Replace what a failed alloca does, for all threads
 * @hook: The new hook, or NULL to raise mark_storage_error.
 *
 * Return: The one before.
 */
mark_alloca_hook_fn *mark_alloca_set_hook(mark_alloca_hook_fn *hook);

/**
 * mark_alloca_init() - Give this thread its alloca pool, before first use
 * @buffer: As for mark_ss_init().
 * @size: Its bytes.
 *
 * Return: As for mark_ss_init().
 */
int mark_alloca_init(void *buffer, size_t size);

MARK_END_DECLS

#endif /* MARK_ALLOCA_H */
