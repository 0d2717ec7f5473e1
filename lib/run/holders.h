/* SPDX-License-Identifier: MIT */
/* --holders: the live blocks, by the call stack that allocated them. */
#ifndef MARK_RUN_HOLDERS_H
#define MARK_RUN_HOLDERS_H

#include <mark/base.h>

/* Starts with no block, in a new program or in a child. */
void holders_start(void);

void holders_add(const void *block, size_t bytes, const void *from);

/* A block that was never added is no error. */
void holders_remove(const void *block);

#endif /* MARK_RUN_HOLDERS_H */
