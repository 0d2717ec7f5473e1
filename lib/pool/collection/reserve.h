/* SPDX-License-Identifier: MIT */
/* The storage that a sized collection sets aside. */
#ifndef MARK_POOL_RESERVE_H
#define MARK_POOL_RESERVE_H

#include <mark/collection.h>

/* Takes what @attr needs from its pool. Returns NULL with mark_fail() called. */
struct mark_pool *mark_reserve_create(const struct mark_collection_attr *attr);

#endif /* MARK_POOL_RESERVE_H */
