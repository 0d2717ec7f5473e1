// SPDX-License-Identifier: MIT
/*
 * Trash: a list through the blocks themselves. The taker takes the whole list at
 * once, so it does not matter if a block is freed and put again during a put.
 */
#include <mark/trash.h>

#include "channel/channel.h"

/* It overlays whatever the block held. */
struct __attribute__((may_alias)) mark_trash_link {
	struct mark_trash_link *next;
};

void mark_trash_put(struct mark_trash *trash, void *block)
{
	/* Relaxed, as the block that it points to is never read here. */
	struct mark_trash_link *newest = step_load(trash->put, RELAXED);
	struct mark_trash_link *link = block;

	if (!link)
		return;
	/* This releases the block. Later puts continue the release sequence. */
	do
		link->next = newest;
	while (!step_cas(trash->put, newest, link, RELEASE));
}

void *mark_trash_take(struct mark_trash *trash)
{
	struct mark_trash_link *link = trash->taken;

	/* The swap acquires every block. The load avoids it when there is none. */
	if (!link && step_load(trash->put, RELAXED))
		link = step_swap(trash->put, NULL, ACQUIRE);
	if (link)
		trash->taken = link->next;
	return link;
}
