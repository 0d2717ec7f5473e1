// SPDX-License-Identifier: MIT
/* The memory of a queue or a latest value. */
#include "channel/channel.h"

#include <errno.h>
#include <mark/operations.h>

struct channel_block *mark_channel_create(struct mark_pool *pool,
					  const char *what, size_t fixed,
					  size_t item_size, size_t each,
					  size_t count)
{
	struct channel_block *block = NULL;
	size_t bytes;

	if (!pool || !item_size || !count) {
		mark_fail(EINVAL, "%s needs %s", what,
			  !pool ? "a pool" :
			  count ? "a size above 0" :
				  "a count above 0");
		return NULL;
	}
	/* If @each is below @item_size, the caller's rounding has wrapped. */
	if (each < item_size || __builtin_mul_overflow(each, count, &bytes) ||
	    __builtin_add_overflow(bytes, fixed, &bytes)) {
		mark_fail(ENOMEM, "%s of that size is larger than any memory",
			  what);
		return NULL;
	}
	block = mark_pool_alloc(pool, bytes, CACHE_LINE);
	if (!block) {
		mark_fail(ENOMEM, "pool \"%s\" refused %zu bytes for %s",
			  pool->name ?: "unnamed", bytes, what);
		return NULL;
	}
	memset(block, 0, bytes);
	*block = (struct channel_block){ pool, bytes };
	return block;
}
