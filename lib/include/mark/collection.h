/* SPDX-License-Identifier: MIT */
/* Collections: objects that are finalised and reclaimed together. */
#ifndef MARK_COLLECTION_H
#define MARK_COLLECTION_H

#include <mark/exception.h>
#include <mark/lock.h>
#include <mark/pool.h>

MARK_BEGIN_DECLS

/**
 * struct mark_collection_attr - How a collection works; all may be zero
 * @pool: Where its objects come from. With NULL, the default pool: at level
 *	4, by way of a pool of the collection's own.
 * @storage_size: The most bytes that its live objects may add up to, as they
 *	were asked for; 0 for no limit, or %MARK_NO_STORAGE. On the default
 *	pool, room for them is set aside at once, and serves after mark_seal() too.
 * @finalize: Called once for each object, before its storage goes back. If it
 *	is set, new objects are zeroed, so that it never reads uninitialised bytes.
 * @flags: MARK_POOL_LOCAL.
 * @name: What messages call it. It is not copied.
 * @max_objects: How many objects to set room aside for, at 56 bytes each on top
 *	of @storage_size. By default 1,024 or a sixteenth of @storage_size,
 *	whichever is more.
 */
struct mark_collection_attr {
	struct mark_pool *pool;
	size_t storage_size;
	void (*finalize)(void *object);
	unsigned int flags;
	const char *name;
	size_t max_objects;
};

/**
 * define MARK_NO_STORAGE - The storage size that forbids allocation
 */
#define MARK_NO_STORAGE (SIZE_MAX - 1)

struct mark_link {
	struct mark_link *older;
	struct mark_link *newer;
};

/*
 * The state of a MARK_FOR_EACH(). @object is the next one to return, so that the
 * loop may free the present one.
 */
struct mark_cursor {
	struct mark_collection *collection;
	void *chunk;
	void *object;
};

/* Makes a pool on @parent that can be released whole, or returns NULL. */
typedef struct mark_pool *mark_own_pool_fn(struct mark_pool *parent);

/*
 * The fields are private, and are described in lib/pool/collection/collection.c.
 * They are here so that MARK_COLLECTION() can put a collection on the stack.
 */
struct mark_collection {
	struct mark_pool pool;
	struct mark_collection_attr attr;
	mark_own_pool_fn *create_own;
	struct mark_pool *source;
	struct mark_link objects;
	struct mark_link *finalized;
	size_t used;
	size_t peak;
	uint64_t failures;
	bool sealed;
	bool allocated;
	struct mark_lock lock;
};

#if MARK_SM >= 4
mark_own_pool_fn mark_chunks_create;
#define MARK_OWN_POOL mark_chunks_create
#else
#define MARK_OWN_POOL NULL
#endif

MARK_NEEDS_SM3 struct mark_collection *
mark_collection_begin(struct mark_collection *collection,
		      const struct mark_collection_attr *attr, const char *id,
		      mark_own_pool_fn *create_own);
void mark_collection_end(void *collection);

struct mark_collection *
mark_collection_create_with(const struct mark_collection_attr *attr,
			    mark_own_pool_fn *create_own);

/**
 * mark_collection_create() - Make a collection that no block bounds
 * @attr: How it works, or NULL for the defaults.
 *
 * Its header comes from the same pool as its objects. mark_pool_destroy()
 * ends it.
 *
 * Return: The collection, or NULL with errno set and the cause in
 * mark_last_error().
 */
MARK_NEEDS_SM3 MARK_INLINE struct mark_collection *
mark_collection_create(const struct mark_collection_attr *attr)
{
	return mark_collection_create_with(attr, MARK_OWN_POOL);
}

/**
 * MARK_COLLECTION() - Declare a collection that ends with the enclosing block
 * @...: A name for the ``struct mark_collection *``, and then any designated
 *	initialisers for &struct mark_collection_attr.
 *
 * However the block is left, a raise included, the objects that remain are
 * finalised, newest first, and then reclaimed. A finaliser that raises stops
 * none of the others; the first such exception is raised again at the end.
 *
 * Raises mark_program_error for a flag that a collection does not have, and
 * mark_storage_error if its storage size cannot be set aside.
 */
#define MARK_COLLECTION(...)                                                   \
	MARK_NINTH(__VA_ARGS__, MARK_COLLECTION_OF, MARK_COLLECTION_OF,        \
		   MARK_COLLECTION_OF, MARK_COLLECTION_OF, MARK_COLLECTION_OF, \
		   MARK_COLLECTION_OF, MARK_COLLECTION_OF,                     \
		   MARK_COLLECTION_PLAIN, 0)                                   \
	(__VA_ARGS__)

/* Before C23, "..." needs an argument, so a name alone takes a macro of its own. */
#define MARK_NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define MARK_COLLECTION_PLAIN(id) MARK_COLLECTION_OF(id, .pool = NULL)
#define MARK_COLLECTION_OF(id, ...)                                      \
	MARK_DESIGNATED(const struct mark_collection_attr id##_attr_ = { \
				__VA_ARGS__ };)                          \
	struct mark_collection id##_collection_;                         \
	struct mark_collection *const id = mark_collection_begin(        \
		&id##_collection_, &id##_attr_, #id, MARK_OWN_POOL);     \
	MARK_DEFER(mark_collection_end, id)

MARK_NEEDS_SM3 struct mark_cursor
mark_collection_cursor(struct mark_collection *collection);
void *mark_cursor_next(struct mark_cursor *cursor);

/**
 * MARK_FOR_EACH() - Run a statement for each live object of a collection
 * @object: A pointer variable, of the objects' type. NULL after the last.
 * @collection: The collection.
 *
 * The order is newest first if the collection has a pool, a storage size or a
 * finaliser, and otherwise unspecified. The statement may free @object, and may
 * allocate, but may or may not meet what it allocates. Nothing else may be freed
 * meanwhile, by any thread.
 */
#define MARK_FOR_EACH(object, collection)                               \
	MARK_FOR_EACH_AS(MARK_PASTE(mark_cursor_, __COUNTER__), object, \
			 collection)

#define MARK_FOR_EACH_AS(cursor, object, collection)                         \
	for (struct mark_cursor cursor = mark_collection_cursor(collection); \
	     ((object) = (__typeof__(object))mark_cursor_next(&cursor));)

MARK_END_DECLS

#endif /* MARK_COLLECTION_H */
