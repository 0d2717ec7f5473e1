// SPDX-License-Identifier: MIT
/* An object of its own: the slim heap and malloc() need it, not each other. */
#include "pool/no_cache.h"

struct mark_heap_cache mark_heap_no_cache;
