// SPDX-License-Identifier: MIT
/* What libmark-malloc does when it is loaded. */
#include <search.h>
#include <stddef.h>

#include "core/constructor.h"
#include "core/fork.h"
#include "core/streams.h"
#include "malloc/deepbind.h"
#include "malloc/route.h"

static int compare(const void *a, const void *b)
{
	return a != b;
}

/* Whether libc's calls come to us: not if we are loaded late, or shadowed. */
static bool in_control(void)
{
	void *tree = NULL;

	/* These make libc allocate and free, and do nothing else. */
	tsearch(NULL, &tree, compare);
	tdelete(NULL, &tree, compare);
	return route_in_use();
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = lock_streams,
	.parent = unlock_streams,
	.child = reset_streams_lock,
};

static __attribute__((constructor)) void start(void)
{
	MARK_OWN_WORK;
	struct mark_heap *heap;

	if (!in_control())
		return;
	deepbind_redirect();
	new_follow_wrapper();
	heap = route_heap();
	realtime_start(heap);
	if (!heap || mark_heap_may_wait(heap))
		mark_fork_register(MARK_FORK_STREAMS, &fork_handlers);
}
