/* SPDX-License-Identifier: MIT */
/*
 * A collection's object: a block from another pool that knows its size and
 * its owner.
 *
 *	| padding | the owner's prefix | tag | object . . . |
 */
#ifndef MARK_POOL_OBJECT_H
#define MARK_POOL_OBJECT_H

#include <mark/collection.h>
#include <mark/operations.h>

#include "core/error.h"

/*
 * @bytes: The size that was asked for.
 * @shift: The log of its alignment, which is had by padding.
 * @lead: The distance from the start of the block to the object.
 * @owner: Depends on the owner and the address; wiped by a free.
 */
struct mark_tag {
	uint64_t bytes : 56;
	uint64_t shift : 8;
	uint32_t lead;
	uint32_t owner;
};

static inline struct mark_tag *mark_tag_of(void *object)
{
	return (struct mark_tag *)object - 1;
}

static inline uint32_t mark_tag_key(const struct mark_pool *owner,
				    const void *object)
{
	return (((uintptr_t)owner << 16 ^ (uintptr_t)object) *
		0x9e3779b97f4a7c15) >>
		       32 |
	       1;
}

static inline void *mark_object_alloc(const struct mark_pool *owner,
				      struct mark_pool *source, size_t prefix,
				      size_t bytes, size_t align)
{
	char *block, *object;

	align = align > MARK_ALIGN ? align : MARK_ALIGN;
	if (bytes >> 56 || align >> 31)
		return NULL;
	/* The tag takes the first MARK_ALIGN bytes of the padding. */
	block = source->ops->alloc(source, prefix + align + bytes, MARK_ALIGN);
	if (!block)
		return NULL;
	object = (char *)mark_align_up((uintptr_t)block + prefix + 1, align);
	mark_assert((uintptr_t)block % MARK_ALIGN == 0);
	*mark_tag_of(object) = (struct mark_tag){
		.bytes = bytes,
		.shift = __builtin_ctzl(align),
		.lead = object - block,
		.owner = mark_tag_key(owner, object),
	};
	return object;
}

static inline bool mark_object_owned(const struct mark_pool *owner,
				     void *object)
{
	return mark_tag_of(object)->owner == mark_tag_key(owner, object);
}

/* Marks @object as freed. Ends the program unless it is a live one of @owner. */
static inline void mark_object_disown(const struct mark_pool *owner,
				      void *object)
{
	if (mark_unlikely(!mark_object_owned(owner, object)))
		mark_die(
			"collection \"%s\": %p is freed twice, or is not its own",
			owner->name, object);
	mark_tag_of(object)->owner = 0;
}

static inline void mark_object_release(struct mark_pool *source, size_t prefix,
				       void *object)
{
	const struct mark_tag *tag = mark_tag_of(object);

	mark_pool_free(source, (char *)object - tag->lead,
		       prefix + ((size_t)1 << tag->shift) + tag->bytes);
}

/* Objects and chunks are kept in rings, in which the head's @older is the newest. */
static inline void mark_link_init(struct mark_link *head)
{
	head->older = head;
	head->newer = head;
}

static inline void mark_link_add(struct mark_link *head, struct mark_link *link)
{
	link->older = head->older;
	link->newer = head;
	head->older->newer = link;
	head->older = link;
}

static inline void mark_link_remove(const struct mark_link *link)
{
	link->older->newer = link->newer;
	link->newer->older = link->older;
}

#endif /* MARK_POOL_OBJECT_H */
