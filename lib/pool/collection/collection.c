// SPDX-License-Identifier: MIT
/*
 * Collections. In a struct mark_collection:
 *
 * @create_own: Set if it has a pool of its own, made at the first allocation.
 * @source: Where objects come from: that pool, a reserve, or else attr.pool.
 * @objects: The live objects, if the end has to visit them.
 * @finalized: While it ends, the oldest object that the end has reached. All
 *	keep their storage until every finaliser has run.
 * @allocated: Whether the header itself came from attr.pool.
 * @lock: Guards all that changes. Taken before the source's; never held while
 *	a finaliser runs.
 */
#include <errno.h>
#include <string.h>

#include <mark/default.h>
#include <mark/exception.h>

#include "core/handler.h"
#include "core/lock.h"
#include "core/personality.h"
#include "core/throw.h"
#include "pool/annotate.h"
#include "pool/collection/sources.h"

/* These are weak, so that only a program with a try links them. */
#pragma weak mark_call_guarded
#pragma weak mark_capture

/* This is weak, as it is linked only at level 4, with mark_chunks_create(). */
#pragma weak mark_chunks_advance

static struct mark_collection *to_collection(struct mark_pool *pool)
{
	return (struct mark_collection *)pool;
}

static void lock(struct mark_collection *c)
{
	if (!(c->attr.flags & MARK_POOL_LOCAL))
		mark_lock(&c->lock);
}

static void unlock(struct mark_collection *c)
{
	if (!(c->attr.flags & MARK_POOL_LOCAL))
		mark_unlock(&c->lock);
}

static bool lists_objects(const struct mark_collection *c)
{
	return c->attr.finalize || !c->create_own;
}

static size_t prefix_of(const struct mark_collection *c)
{
	return lists_objects(c) ? sizeof(struct mark_link) : 0;
}

static struct mark_link *link_of(void *object)
{
	return (struct mark_link *)mark_tag_of(object) - 1;
}

static void *object_of(struct mark_link *link)
{
	return (struct mark_tag *)(link + 1) + 1;
}

static size_t room(const struct mark_collection *c)
{
	return (c->attr.storage_size ?: SIZE_MAX) - c->used;
}

static void *take(struct mark_collection *c, size_t bytes, size_t align)
{
	void *object;

	if (c->sealed || bytes > room(c))
		return NULL;
	if (mark_unlikely(!c->source)) {
		c->source = c->create_own(c->attr.pool);
		if (!c->source)
			return NULL;
	}
	object = mark_object_alloc(&c->pool, c->source, prefix_of(c), bytes,
				   align);
	if (!object)
		return NULL;
	if (lists_objects(c))
		mark_link_add(&c->objects, link_of(object));
	else
		mark_chunks_label(object);
	c->used += bytes;
	if (c->peak < c->used)
		c->peak = c->used;
	return object;
}

static void *collection_alloc(struct mark_pool *pool, size_t bytes,
			      size_t align)
{
	struct mark_collection *c = to_collection(pool);
	void *object;

	lock(c);
	object = take(c, bytes, align);
	if (!object)
		c->failures++;
	unlock(c);
	return object && c->attr.finalize ? memset(object, 0, bytes) : object;
}

struct leaving {
	struct mark_collection *collection;
	void *object;
};

static void give_back(void *arg)
{
	const struct leaving *leaving = arg;
	struct mark_collection *c = leaving->collection;

	lock(c);
	if (lists_objects(c))
		mark_link_remove(link_of(leaving->object));
	mark_assert(c->used >= mark_tag_of(leaving->object)->bytes);
	c->used -= mark_tag_of(leaving->object)->bytes;
	mark_object_release(c->source, prefix_of(c), leaving->object);
	unlock(c);
}

/* While a collection ends, finalisers may free its objects in any order. */
static void finalize_once(struct mark_collection *c, void *object)
{
	if (!mark_tag_of(object)->owner)
		return;
	mark_object_disown(&c->pool, object);
	c->attr.finalize(object);
}

/*
 * Frees the object when a C++ exception leaves its finaliser. A raise needs no
 * help, as it runs the deferred call itself.
 */
MARK_DEFINE_PERSONALITY(mark_leave_finalizer)
{
	if (actions == _UA_CLEANUP_PHASE && !mark_is_raise(header) &&
	    mark_state.deferred->call == give_back)
		mark_run_newest(mark_this_state());
	return _URC_CONTINUE_UNWIND;
}

static MARK_OWN_FRAME void finalize_and_give_back(struct leaving *leaving)
{
	MARK_DEFER(give_back, leaving);

	leaving->collection->attr.finalize(leaving->object);
	MARK_USE_PERSONALITY(mark_leave_finalizer);
}

static void collection_free(struct mark_pool *pool, void *object, size_t bytes)
{
	struct leaving leaving = { to_collection(pool), object };
	struct mark_collection *c = leaving.collection;

	if (mark_unlikely(c->finalized)) {
		finalize_once(c, object);
		return;
	}
	mark_object_disown(pool, object);
	if (c->attr.finalize)
		finalize_and_give_back(&leaving);
	else
		give_back(&leaving);
}

/* Goes on from where it was, if a finaliser raised. */
static void finalize_rest(void *collection)
{
	struct mark_collection *c = collection;

	while (c->finalized->older != &c->objects) {
		c->finalized = c->finalized->older;
		finalize_once(c, object_of(c->finalized));
	}
}

/* What a finaliser raised, or threw in C++. */
struct failure {
	struct mark_collection *collection;
	bool raised;
	struct mark_occurrence occurrence;
	struct mark_thrown thrown;
};

static void finalize_guarded(void *arg)
{
	struct failure *failure = arg;

	failure->raised = mark_call_guarded(finalize_rest, failure->collection,
					    &failure->occurrence);
}

static bool finalize_until_failure(struct mark_collection *c,
				   struct failure *failure)
{
	failure->collection = c;
	failure->thrown.exception = NULL;
	return mark_capture(finalize_guarded, failure, &failure->thrown,
			    &failure->occurrence) ||
	       failure->raised;
}

/* Returns true if a finaliser failed, and then @first says how. */
static bool finalize_all(struct mark_collection *c, struct failure *first)
{
	struct failure later;

	c->finalized = &c->objects;
	if (!mark_state.handler && !(mark_raise_extras & MARK_EXTRA_CXX)) {
		/* With nothing to receive it, a raise ends the program. */
		finalize_rest(c);
		return false;
	}
	if (!finalize_until_failure(c, first))
		return false;
	while (finalize_until_failure(c, &later))
		mark_thrown_release(&later.thrown, false);
	return true;
}

static void reclaim(struct mark_collection *c)
{
	if (c->create_own) {
		mark_pool_destroy(c->source);
		return;
	}
	for (struct mark_link *link = c->objects.older; link != &c->objects;) {
		void *object = object_of(link);

		link = link->older;
		mark_tag_of(object)->owner = 0;
		mark_object_release(c->source, prefix_of(c), object);
	}
	if (c->source != c->attr.pool)
		mark_pool_destroy(c->source);
}

void mark_collection_end(void *collection)
{
	struct mark_collection *c = collection;
	struct failure first;
	bool raised;

	c->sealed = true;
	raised = c->attr.finalize && finalize_all(c, &first);
	reclaim(c);
	if (c->allocated)
		mark_pool_free(c->attr.pool, c, sizeof(*c));
	if (!raised)
		return;
	mark_thrown_release(&first.thrown, true);
	mark_reraise(&first.occurrence);
}

static void collection_destroy(struct mark_pool *pool)
{
	if (!to_collection(pool)->allocated)
		mark_die("collection \"%s\" ends with its block, not by hand",
			 pool->name);
	mark_collection_end(pool);
}

static int collection_seal(struct mark_pool *pool, unsigned int seals)
{
	struct mark_collection *c = to_collection(pool);

	if (seals & MARK_SEAL_WRITE)
		return mark_fail(
			EOPNOTSUPP,
			"a collection shares its pages: seal its pool");
	lock(c);
	c->sealed = true;
	unlock(c);
	return 0;
}

static void collection_stats(struct mark_pool *pool,
			     struct mark_pool_stats *stats)
{
	struct mark_collection *c = to_collection(pool);

	lock(c);
	stats->size = c->attr.storage_size ?: c->used;
	if (stats->size == MARK_NO_STORAGE)
		stats->size = 0;
	stats->used = c->used;
	stats->free = stats->size - stats->used;
	stats->largest_free = c->sealed ? 0 : stats->free;
	stats->peak = c->peak;
	stats->failures = c->failures;
	if (c->sealed && c->attr.storage_size != MARK_NO_STORAGE)
		stats->seals = MARK_SEAL_ALLOC;
	stats->guarantees = c->attr.storage_size ? MARK_GUARANTEE_BOUNDED : 0;
	unlock(c);
}

static bool list_holds(struct mark_collection *c)
{
	size_t used = 0;

	for (struct mark_link *link = &c->objects;; link = link->older) {
		if (link->older->newer != link)
			return false;
		if (link->older == &c->objects)
			return used == c->used;
		used += mark_tag_of(object_of(link->older))->bytes;
	}
}

static int collection_check(struct mark_pool *pool)
{
	struct mark_collection *c = to_collection(pool);
	bool holds;

	lock(c);
	holds = c->used <= c->peak && (!lists_objects(c) || list_holds(c));
	unlock(c);
	if (!holds)
		return mark_fail(EUCLEAN, "collection \"%s\" is damaged",
				 pool->name);
	return 0;
}

static struct mark_pool *collection_source(struct mark_pool *pool)
{
	return to_collection(pool)->attr.pool;
}

static const struct mark_pool_ops collection_ops = {
	.alloc = collection_alloc,
	.free = collection_free,
	.seal = collection_seal,
	.stats = collection_stats,
	.check = collection_check,
	.destroy = collection_destroy,
	.source = collection_source,
};

static int check_flags(unsigned int flags)
{
	if (flags & ~MARK_POOL_LOCAL)
		return mark_fail(EINVAL, "flags %#x are not a collection's",
				 flags);
	return 0;
}

/*
 * Only the default pool needs a reserve. Any other has its memory already, and the
 * process's seal does not close it.
 */
static bool needs_reserve(const struct mark_collection_attr *attr)
{
	return attr->storage_size && attr->storage_size < MARK_NO_STORAGE &&
	       attr->pool == mark_default_pool();
}

/* Returns false if its storage cannot be set aside. */
MARK_INLINE bool init(struct mark_collection *c,
		      const struct mark_collection_attr *attr, const char *id,
		      mark_own_pool_fn *create_own)
{
	/* A memory checker would see whole chunks, and not the objects in them. */
	if (attr->pool || attr->storage_size || mark_annotating())
		create_own = NULL;
	*c = (struct mark_collection){
		.pool.ops = &collection_ops,
		.pool.name = attr->name ?: id,
		.attr = *attr,
		.create_own = create_own,
		.sealed = attr->storage_size == MARK_NO_STORAGE,
	};
	c->attr.pool = attr->pool ?: mark_default_pool();
	c->source = c->create_own ? NULL : c->attr.pool;
	mark_link_init(&c->objects);
	if (!(attr->flags & MARK_POOL_LOCAL))
		mark_lock_init(&c->lock);
	if (mark_likely(!needs_reserve(&c->attr)))
		return true;
	c->source = mark_reserve_create(&c->attr);
	return c->source;
}

struct mark_collection *
mark_collection_begin(struct mark_collection *c,
		      const struct mark_collection_attr *attr, const char *id,
		      mark_own_pool_fn *create_own)
{
	if (check_flags(attr->flags))
		mark_raise(mark_program_error, "%s: %s", id, mark_last_error());
	if (!init(c, attr, id, create_own))
		mark_raise(mark_storage_error, "%s: %s", id, mark_last_error());
	return c;
}

struct mark_collection *
mark_collection_create_with(const struct mark_collection_attr *attr,
			    mark_own_pool_fn *create_own)
{
	static const struct mark_collection_attr defaults;
	struct mark_collection *c;

	attr = attr ?: &defaults;
	if (check_flags(attr->flags))
		return NULL;
	c = mark_pool_alloc(attr->pool ?: mark_default_pool(), sizeof(*c),
			    MARK_ALIGN);
	if (!c) {
		mark_fail(ENOMEM, "the pool has no room for a collection");
		return NULL;
	}
	if (!init(c, attr, "collection", create_own)) {
		mark_pool_free(c->attr.pool, c, sizeof(*c));
		return NULL;
	}
	c->allocated = true;
	return c;
}

static void advance(struct mark_cursor *cursor)
{
	struct mark_collection *c = cursor->collection;
	struct mark_link *link;

	lock(c);
	if (lists_objects(c)) {
		link = cursor->object ? link_of(cursor->object) : &c->objects;
		/* While it ends, finalised objects stay on the list. */
		do
			link = link->older;
		while (link != &c->objects &&
		       !mark_tag_of(object_of(link))->owner);
		cursor->object = link == &c->objects ? NULL : object_of(link);
	} else if (c->source) {
		mark_chunks_advance(c->source, cursor);
	}
	unlock(c);
}

struct mark_cursor mark_collection_cursor(struct mark_collection *c)
{
	struct mark_cursor cursor = { .collection = c };

	advance(&cursor);
	return cursor;
}

void *mark_cursor_next(struct mark_cursor *cursor)
{
	const struct mark_pool *pool = &cursor->collection->pool;
	void *object = cursor->object;

	if (!object)
		return NULL;
	if (!mark_object_owned(pool, object))
		mark_die(
			"collection \"%s\": %p was freed before MARK_FOR_EACH() reached it",
			pool->name, object);
	advance(cursor);
	return object;
}
