/* SPDX-License-Identifier: MIT */
/* Keeps free() from giving pages back in a process with real-time threads. */
#ifndef MARK_MALLOC_REALTIME_H
#define MARK_MALLOC_REALTIME_H

#include <mark/heap.h>

/* @heap is the default pool, or NULL if that is of another kind. */
__attribute__((visibility("hidden"))) void
realtime_start(struct mark_heap *heap);

#endif /* MARK_MALLOC_REALTIME_H */
