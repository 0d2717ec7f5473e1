// SPDX-License-Identifier: MIT
/* Bypassing and diverting malloc(). A static link gains no heap by either. */
#include "heap/routing.h"

#include "pool/default.h"

#pragma weak mark_heap_close_caches

struct mark_heap_cache mark_no_cache;
MARK_TLS struct mark_routing mark_routing = { .cache = &mark_no_cache };
_Atomic bool mark_all_diverted;

void mark_bypass_begin(void)
{
	mark_routing.bypass_depth++;
	mark_routing.cache = &mark_no_cache;
}

void mark_bypass_end(void)
{
	mark_routing.bypass_depth--;
}

void mark_divert_all(void)
{
	/* libmark-malloc sets its flag and reads ours, so one sees the other. */
	mark_all_diverted = true;
	if (mark_default.serves_malloc && mark_heap_close_caches)
		mark_heap_close_caches(mark_default_target());
}
