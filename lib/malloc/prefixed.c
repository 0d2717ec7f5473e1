// SPDX-License-Identifier: MIT
/* malloc() on a pool that is no heap, and so may not know its blocks' sizes. */
#include "malloc/route.h"

#include <errno.h>
#include <string.h>

#include <mark/operations.h>

#include "core/error.h"

/* A prefix has this where a bypass heap's block has its tag, which is never so low. */
#define MAGIC 0x6d61726b

/* Before each block. The pool's own block starts 2^@shift bytes before it. */
struct __attribute__((may_alias)) prefix {
	size_t bytes;
	uint32_t magic;
	uint32_t shift;
};

bool is_prefixed(const void *block)
{
	return !((uintptr_t)block % MARK_ALIGN) &&
	       ((const struct prefix *)block)[-1].magic == MAGIC;
}

static struct prefix *prefix_of(const void *block)
{
	if (!is_prefixed(block))
		mark_die(
			"%p is not from malloc, or was freed before (double free)",
			block);
	return (struct prefix *)block - 1;
}

void *prefixed_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	size_t offset = align > MARK_ALIGN ? align : MARK_ALIGN;
	struct prefix *prefix;
	char *start;

	if (bytes > PTRDIFF_MAX || offset > PTRDIFF_MAX)
		return NULL;
	/* A pool of the program's own may itself call malloc(). */
	mark_bypass_begin();
	start = pool->ops->alloc(pool, offset + bytes, offset);
	mark_bypass_end();
	if (!start)
		return NULL;
	prefix = (struct prefix *)(start + offset) - 1;
	*prefix = (struct prefix){ bytes, MAGIC, __builtin_ctzll(offset) };
	return prefix + 1;
}

void prefixed_free(struct mark_pool *pool, void *block)
{
	struct prefix *prefix = prefix_of(block);
	size_t offset = (size_t)1 << prefix->shift;
	int saved_errno = errno;

	prefix->magic = 0;
	mark_bypass_begin();
	mark_pool_free(pool, (char *)block - offset, offset + prefix->bytes);
	mark_bypass_end();
	errno = saved_errno;
}

size_t prefixed_size(const void *block)
{
	return prefix_of(block)->bytes;
}

void *prefixed_resize(struct mark_pool *pool, void *block, size_t bytes,
		      void (*freeing)(void *block))
{
	size_t have = prefixed_size(block);
	void *result = bytes <= have ? block :
				       prefixed_alloc(pool, bytes, MARK_ALIGN);

	if (result && freeing)
		freeing(block);
	if (result && result != block) {
		memcpy(result, block, have);
		prefixed_free(pool, block);
	}
	return result;
}
