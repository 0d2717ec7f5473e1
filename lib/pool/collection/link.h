/* SPDX-License-Identifier: MIT */
/* A ring of links, in which the head's older neighbour is the newest. */
#ifndef MARK_POOL_LINK_H
#define MARK_POOL_LINK_H

#include <mark/collection.h>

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

#endif /* MARK_POOL_LINK_H */
