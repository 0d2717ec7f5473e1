// SPDX-License-Identifier: MIT
/* An object of its own: the slim heap and malloc() need these, not each other. */
#include "pool/no_cache.h"

struct mark_heap_cache mark_heap_no_cache;
MARK_TLS size_t mark_heap_thread_number;
