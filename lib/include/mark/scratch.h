/* SPDX-License-Identifier: MIT */
/*
 * A mark-and-release stack. Each thread has two: its secondary stack and its
 * alloca pool. Programs use them through those headers, never by these names. The
 * compat headers include this, so the rules at the top of thread.h apply.
 */
#ifndef MARK_SCRATCH_H
#define MARK_SCRATCH_H

#include "thread.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The alignment of every block. Each size below is a multiple of it. */
#define MARK_SCRATCH_ALIGN 16

/* A struct mark_alloca_owner, padded so that the block after it is aligned. */
#define MARK_OWNER_BYTES 32

/**
 * struct mark_scratch - A mark-and-release stack; all zeroes before first use
 * @base: Its first byte.
 * @peak: The most that was ever in use. Inline code allocates up to here, so
 *	one comparison both bounds the stack and keeps this exact.
 * @usable: Bytes at @base that can be written.
 * @size: Bytes that it may grow to.
 * @owned: Whether @base is a mapping of its own.
 *
 * The bytes in use are in &struct mark_state, where a try saves them.
 */
struct mark_scratch {
	char *base;
	size_t peak;
	size_t usable;
	size_t size;
	int owned;
};

extern MARK_TLS struct mark_scratch mark_ss;
extern MARK_TLS struct mark_scratch mark_alloca_pool;

/*
 * Whether @bytes fit below @peak. It is false for 0, as there may be no base yet.
 */
MARK_UNTRACED long mark_scratch_fits(size_t peak, size_t used, size_t bytes)
{
	return __builtin_expect(bytes - 1 < peak - used, 1);
}

MARK_UNTRACED size_t mark_scratch_round(size_t bytes)
{
	return (bytes + MARK_SCRATCH_ALIGN - 1) & -(size_t)MARK_SCRATCH_ALIGN;
}

/*
 * Records that the current call owns all that is taken from @start on. @offset is
 * where that lies in the pool. Returns the block that follows the record.
 */
MARK_UNTRACED void *mark_alloca_claim(void *start, size_t offset)
{
	/* Volatile, or gcc gathers the words in a vector, which is slower. */
	volatile struct mark_alloca_owner *owner =
		(struct mark_alloca_owner *)start;

	mark_barrier();
	owner->outer = mark_state.owner;
	owner->calls = mark_state.calls;
	owner->alloca_used = offset;
	mark_state.owner = (struct mark_alloca_owner *)start;
	mark_barrier();
	mark_state.calls = 0;
	return (char *)start + MARK_OWNER_BYTES;
}

/* Takes @bytes past the peak, or fails at @file and @line. */
void *mark_alloca_extend(size_t bytes, const char *file, int line);

MARK_UNTRACED void *mark_alloca_at(size_t bytes, const char *file, int line)
{
	size_t used = mark_state.alloca_used, peak = mark_alloca_pool.peak;

	if (!mark_scratch_fits(peak, used, bytes))
		return mark_alloca_extend(bytes, file, line);
	if (!mark_state.calls) {
		mark_state.alloca_used = used + mark_scratch_round(bytes);
		return mark_alloca_pool.base + used;
	}
	if (!mark_scratch_fits(peak, used, MARK_OWNER_BYTES + bytes))
		return mark_alloca_extend(bytes, file, line);
	mark_state.alloca_used =
		used + MARK_OWNER_BYTES + mark_scratch_round(bytes);
	return mark_alloca_claim(mark_alloca_pool.base + used, used);
}

#ifdef __cplusplus
}
#endif

#endif /* MARK_SCRATCH_H */
