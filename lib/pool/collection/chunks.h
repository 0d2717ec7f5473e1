/* SPDX-License-Identifier: MIT */
/* A collection's own pool, beyond what <mark/collection.h> declares. */
#ifndef MARK_POOL_CHUNKS_H
#define MARK_POOL_CHUNKS_H

#include <mark/collection.h>

#include "pool/collection/object.h"

/* Starts a padded object's block with a copy of its tag, for the walk below. */
static inline void mark_chunks_label(void *object)
{
	const struct mark_tag *tag = mark_tag_of(object);

	if (mark_unlikely(tag->lead != sizeof(*tag)))
		*(struct mark_tag *)((char *)object - tag->lead) = *tag;
}

/* Moves @cursor to the next object, or the first. Objects must have no prefix. */
void mark_chunks_advance(struct mark_pool *pool, struct mark_cursor *cursor);

#endif /* MARK_POOL_CHUNKS_H */
