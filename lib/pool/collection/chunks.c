// SPDX-License-Identifier: MIT
/*
 * A collection's own pool. Small blocks are cut from chunks of another pool,
 * and reused by size; any other block is a chunk to itself. Destroying it
 * visits the chunks alone. The collection does the locking and the aligning,
 * and always says what size it frees.
 */
#include "pool/collection/sources.h"

#define SMALL_MAX 512
#define CHUNK_MIN 1024
#define CHUNK_MAX (32 << 10)

/* A chunk's header. Its blocks follow it. */
struct chunk {
	struct mark_link link;
	size_t bytes;
} __attribute__((aligned(MARK_ALIGN)));

/*
 * Every block starts with something that gives its size, so that a chunk can be
 * walked. An object's block starts with its tag, or with a copy if it is padded.
 * A spare has its size plus one where a tag has its lead, which is even.
 */
struct spare {
	struct spare *next;
	uint32_t odd_size;
};

_Static_assert(offsetof(struct spare, odd_size) ==
		       offsetof(struct mark_tag, lead),
	       "a spare is told from an object by that word");

/*
 * The pool. This structure lies at the start of its oldest chunk.
 *
 * @next, @left: What remains of the newest shared chunk.
 * @growth: The size of the next one.
 * @spares: Freed small blocks, by size in units of MARK_ALIGN.
 */
struct chunks {
	struct mark_pool pool;
	struct mark_pool *parent;
	struct mark_link all;
	char *next;
	size_t left;
	size_t growth;
	struct spare *spares[SMALL_MAX / MARK_ALIGN + 1];
} __attribute__((aligned(MARK_ALIGN)));

static struct chunk *chunk_create(struct mark_pool *parent, size_t bytes)
{
	struct chunk *chunk;

	bytes += sizeof(*chunk);
	chunk = parent->ops->alloc(parent, bytes, MARK_ALIGN);
	if (chunk)
		chunk->bytes = bytes;
	return chunk;
}

static void chunk_destroy(struct mark_pool *parent, struct chunk *chunk)
{
	mark_pool_free(parent, chunk, chunk->bytes);
}

static void *add_chunk(struct chunks *chunks, size_t bytes)
{
	struct chunk *chunk = chunk_create(chunks->parent, bytes);

	if (!chunk)
		return NULL;
	mark_link_add(&chunks->all, &chunk->link);
	return chunk + 1;
}

static void keep_spare(struct chunks *chunks, struct spare *spare, size_t bytes)
{
	mark_assert(bytes && bytes <= SMALL_MAX && bytes % MARK_ALIGN == 0);
	spare->odd_size = bytes + 1;
	spare->next = chunks->spares[bytes / MARK_ALIGN];
	chunks->spares[bytes / MARK_ALIGN] = spare;
}

/* A parent that is nearly full may still have room for the block alone. */
static MARK_COLD bool refill(struct chunks *chunks, size_t needed)
{
	size_t bytes = chunks->growth - sizeof(struct chunk);
	char *payload = add_chunk(chunks, bytes);

	if (!payload) {
		bytes = needed;
		payload = add_chunk(chunks, bytes);
		if (!payload)
			return false;
	} else if (chunks->growth < CHUNK_MAX) {
		chunks->growth *= 2;
	}
	if (chunks->left)
		keep_spare(chunks, (struct spare *)chunks->next, chunks->left);
	chunks->next = payload;
	chunks->left = bytes;
	return true;
}

static void *chunks_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct chunks *chunks = (struct chunks *)pool;
	struct spare *spare;

	if (bytes > SMALL_MAX)
		return add_chunk(chunks, bytes);
	bytes = mark_align_up(bytes, MARK_ALIGN);
	spare = chunks->spares[bytes / MARK_ALIGN];
	if (spare) {
		chunks->spares[bytes / MARK_ALIGN] = spare->next;
		return spare;
	}
	if (bytes > chunks->left && !refill(chunks, bytes))
		return NULL;
	mark_assert(bytes <= chunks->left);
	chunks->left -= bytes;
	chunks->next += bytes;
	return chunks->next - bytes;
}

static void chunks_free(struct mark_pool *pool, void *block, size_t bytes)
{
	struct chunks *chunks = (struct chunks *)pool;
	struct chunk *chunk = (struct chunk *)block - 1;

	if (bytes <= SMALL_MAX) {
		keep_spare(chunks, block, mark_align_up(bytes, MARK_ALIGN));
		return;
	}
	mark_link_remove(&chunk->link);
	chunk_destroy(chunks->parent, chunk);
}

static void chunks_destroy(struct mark_pool *pool)
{
	struct chunks *chunks = (struct chunks *)pool;

	for (struct mark_link *link = chunks->all.older;
	     link != &chunks->all;) {
		struct chunk *chunk = (struct chunk *)link;

		link = link->older;
		chunk_destroy(chunks->parent, chunk);
	}
	chunk_destroy(chunks->parent, (struct chunk *)chunks - 1);
}

static size_t block_size(const char *block)
{
	const struct mark_tag *tag = (const struct mark_tag *)block;

	if (tag->lead & 1)
		return tag->lead - 1;
	return mark_align_up(((size_t)1 << tag->shift) + tag->bytes,
			     MARK_ALIGN);
}

/* The oldest chunk holds @chunks, is on no list, and is walked first. */
void mark_chunks_advance(struct mark_pool *pool, struct mark_cursor *cursor)
{
	struct chunks *chunks = (struct chunks *)pool;
	struct chunk *const oldest = (struct chunk *)chunks - 1;
	struct chunk *chunk = cursor->chunk ?: oldest;
	char *block = (char *)(chunks + 1);

	if (cursor->chunk) {
		block = (char *)cursor->object -
			mark_tag_of(cursor->object)->lead;
		block += block_size(block);
	}
	for (;;) {
		struct mark_link *next;

		for (; block < (char *)chunk + chunk->bytes &&
		       !(block == chunks->next && chunks->left);
		     block += block_size(block)) {
			const uint32_t lead = ((struct mark_tag *)block)->lead;

			if (!(lead & 1)) {
				cursor->chunk = chunk;
				cursor->object = block + lead;
				return;
			}
		}
		next = chunk == oldest ? chunks->all.older : chunk->link.older;
		if (next == &chunks->all)
			break;
		chunk = (struct chunk *)next;
		block = (char *)(chunk + 1);
	}
	cursor->object = NULL;
}

struct mark_pool *mark_chunks_create(struct mark_pool *parent)
{
	static const struct mark_pool_ops ops = {
		.alloc = chunks_alloc,
		.free = chunks_free,
		.destroy = chunks_destroy,
	};
	const size_t bytes = CHUNK_MIN - sizeof(struct chunk);
	struct chunk *first = chunk_create(parent, bytes);
	struct chunks *chunks;

	if (!first)
		return NULL;
	chunks = (struct chunks *)(first + 1);
	*chunks = (struct chunks){
		.pool.ops = &ops,
		.parent = parent,
		.next = (char *)(chunks + 1),
		.left = bytes - sizeof(*chunks),
		.growth = 2 * CHUNK_MIN,
	};
	mark_link_init(&chunks->all);
	return &chunks->pool;
}
