// SPDX-License-Identifier: MIT
/*
 * The storage that a sized collection sets aside: a slim heap in one block of the
 * parent pool. What fragmentation or padding keeps out of it goes to the parent.
 * The collection does the locking and the aligning, and says what size it frees.
 */
#include "pool/collection/sources.h"

#include <errno.h>
#include <mark/verbs.h>
#include <sys/param.h>

#include "core/error.h"
#include "heap/slim/slim.h"
#include "pool/annotate.h"

/* An object's link and tag, and the heap's header and rounding. */
#define OBJECT_OVERHEAD 56

/* The heap's own records and bins. */
#define HEAP_OVERHEAD (8 << 10)

/* Without .max_objects, allow for this many, or for objects of this size. */
#define FEW_OBJECTS 1024
#define SMALL_OBJECT 16

struct spare {
	struct spare *next;
};

/*
 * The reserve. The heap's memory follows this structure.
 *
 * @spares: Freed blocks of @spare_bytes each. Most collections hold one type, and
 *	reuse is faster than the heap.
 * @annotated: Whether a memory checker must see each free, so none is kept.
 */
struct reserve {
	struct mark_pool pool;
	struct mark_pool *parent;
	struct mark_pool *heap;
	size_t bytes;
	struct spare *spares;
	size_t spare_bytes;
	bool annotated;
};

static void release(const struct reserve *self, void *block, size_t bytes)
{
	const bool own = (uintptr_t)block - (uintptr_t)self < self->bytes;

	mark_pool_free(own ? self->heap : self->parent, block, bytes);
}

static struct spare *take_spare(struct reserve *self)
{
	struct spare *spare = self->spares;

	self->spares = spare->next;
	return spare;
}

static __attribute__((noinline)) void *take_fresh(struct reserve *self,
						  size_t bytes)
{
	void *block;

	while (!(block = self->heap->ops->alloc(self->heap, bytes,
						MARK_ALIGN)) &&
	       self->spares)
		release(self, take_spare(self), self->spare_bytes);
	return block ?:
		       self->parent->ops->alloc(self->parent, bytes,
						MARK_ALIGN);
}

static void *reserve_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct reserve *self = (struct reserve *)pool;

	if (self->spares && bytes == self->spare_bytes)
		return take_spare(self);
	return take_fresh(self, bytes);
}

static void reserve_free(struct mark_pool *pool, void *block, size_t bytes)
{
	struct reserve *self = (struct reserve *)pool;
	struct spare *spare = block;

	if (mark_unlikely(bytes != self->spare_bytes)) {
		if (self->spares || self->annotated) {
			release(self, block, bytes);
			return;
		}
		self->spare_bytes = bytes;
	}
	spare->next = self->spares;
	self->spares = spare;
}

static void reserve_destroy(struct mark_pool *pool)
{
	struct reserve *self = (struct reserve *)pool;

	while (self->spares)
		release(self, take_spare(self), self->spare_bytes);
	mark_pool_destroy(self->heap);
	mark_pool_free(self->parent, self, self->bytes);
}

struct mark_pool *mark_reserve_create(const struct mark_collection_attr *attr)
{
	static const struct mark_pool_ops ops = {
		.alloc = reserve_alloc,
		.free = reserve_free,
		.destroy = reserve_destroy,
	};
	const size_t size = MIN(attr->storage_size, MARK_HEAP_MAX);
	const size_t usual = MAX(size / SMALL_OBJECT, FEW_OBJECTS);
	const size_t objects = MIN(attr->max_objects ?: usual, size);
	const bool annotated = mark_annotating();
	const size_t each = OBJECT_OVERHEAD + (annotated ? MARK_REDZONE : 0);
	const size_t bytes = size + objects * each + HEAP_OVERHEAD;
	struct reserve *self = NULL;
	struct mark_heap *heap;

	if (bytes <= MARK_HEAP_MAX)
		self = mark_pool_alloc(attr->pool, bytes, MARK_ALIGN);
	if (!self) {
		mark_fail(
			ENOMEM,
			"the default pool cannot set aside %zu bytes for a storage_size of %zu and %zu objects",
			bytes, attr->storage_size, objects);
		return NULL;
	}
	heap = mark_slim_create_in(self + 1, bytes - sizeof(*self),
				   MARK_POOL_LOCAL);
	if (!heap) {
		mark_pool_free(attr->pool, self, bytes);
		return NULL;
	}
	*self = (struct reserve){
		.pool.ops = &ops,
		.parent = attr->pool,
		.heap = &heap->pool,
		.bytes = bytes,
		.annotated = annotated,
	};
	return &self->pool;
}
