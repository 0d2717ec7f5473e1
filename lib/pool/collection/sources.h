/* SPDX-License-Identifier: MIT */
/* The two pools that a collection can make for its objects: chunks and a reserve. */
#ifndef MARK_POOL_SOURCES_H
#define MARK_POOL_SOURCES_H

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

/* Takes what @attr needs from its pool. Returns NULL with mark_fail() called. */
struct mark_pool *mark_reserve_create(const struct mark_collection_attr *attr);

#endif /* MARK_POOL_SOURCES_H */
