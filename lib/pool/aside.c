// SPDX-License-Identifier: MIT
/* How this thread's malloc() is routed, when libmark-malloc serves it. */
#include "pool/aside.h"

MARK_TLS struct mark_heap_cache *mark_malloc_cache = NO_CACHE;
MARK_TLS unsigned int mark_aside_depth;
