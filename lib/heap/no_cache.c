// SPDX-License-Identifier: MIT
/* An object of its own, as the slim heap needs it and must not link the fat. */
#include "heap/no_cache.h"

MARK_TLS size_t mark_heap_thread_number;
