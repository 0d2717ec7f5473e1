// SPDX-License-Identifier: GPL-2.0-only
/* A plug-in with its own copy of libmark. */
#include <mark.h>
#include <mark/rt.h>

static struct mark_heap *fat, *slim;
static struct mark_arena *arena;
static struct mark_collection *notes;
static struct mark_queue *events;

static __attribute__((constructor)) void load(void)
{
	const struct mark_collection_attr attr = { .storage_size = 64,
						   .flags = MARK_POOL_LOCAL };

	fat = mark_heap_create("fat", 2 << 20, MARK_HEAP_FAT);
	slim = mark_heap_create("slim", 1 << 16, MARK_POOL_LOCAL);
	arena = mark_arena_create("arena", 1 << 16, MARK_POOL_LOCAL);
	notes = mark_collection_create(&attr);
	events = mark_queue_create(arena, 1, 1);
}

static void recurse(void *arg)
{
	char frame[99];

	if (arg)
		recurse(frame);
	mark_barrier();
}

void use_local_pools(void)
{
	MARK_RT_SCOPE;
	char byte = 0;

	mark_queue_try_push(events, &byte);
	mark_queue_try_pop(events, &byte);
	mark_alloc(arena, 8);
	mark_free(slim, mark_alloc(slim, 8));
	mark_free(mark_as_pool(slim), mark_alloc(mark_as_pool(slim), 8));
	mark_free(notes, mark_alloc(notes, 8));
}

/* Returns whether it caught its own stack overflow. */
bool use_the_rest(void)
{
	mark_free(fat, mark_alloc(fat, 64));
	return mark_call_guarded(recurse, mark_ss_alloc(1), NULL);
}
