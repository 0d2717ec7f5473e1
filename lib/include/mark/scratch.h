/* SPDX-License-Identifier: MIT */
/*
 * A mark-and-release stack. Each thread has two: its secondary stack and its
 * alloca pool. Programs use them through those headers, never by this name.
 */
#ifndef MARK_SCRATCH_H
#define MARK_SCRATCH_H

#include <mark/exception.h>
#include <mark/pool.h>

MARK_BEGIN_DECLS

/**
 * struct mark_scratch - A mark-and-release stack; all zeroes before first use
 * @base: Its first byte.
 * @peak: The most that was ever in use. Inline code allocates up to here, so
 *	one comparison both bounds the stack and keeps this exact.
 * @usable: Bytes at @base that can be written.
 * @size: Bytes that it may grow to.
 * @owned: Whether @base is a mapping of its own.
 *
 * The bytes in use are in &struct mark_state, where a try saves them. All
 * the sizes are multiples of MARK_ALIGN.
 */
struct mark_scratch {
	char *base;
	size_t peak;
	size_t usable;
	size_t size;
	bool owned;
};

/* Whether @bytes fit below the peak. 0 never does: @base may not exist yet. */
MARK_UNTRACED bool mark_scratch_fits(const struct mark_scratch *scratch,
				     size_t used, size_t bytes)
{
	return mark_likely(bytes - 1 < scratch->peak - used);
}

MARK_UNTRACED void *mark_scratch_take(const struct mark_scratch *scratch,
				      size_t *used, size_t bytes)
{
	size_t offset = *used;

	*used = offset + ((bytes + MARK_ALIGN - 1) & -(size_t)MARK_ALIGN);
	return __builtin_assume_aligned(scratch->base + offset, MARK_ALIGN);
}

MARK_END_DECLS

#endif /* MARK_SCRATCH_H */
