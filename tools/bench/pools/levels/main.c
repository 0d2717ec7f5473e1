// SPDX-License-Identifier: MIT
/* Uses what its level has, so that a link can be measured. It is never run. */
#ifdef EMPTY
int main(void)
{
	return 0;
}
#else
#include <mark.h>

static void use(void *unused)
{
	struct mark_pool *pool = mark_default_pool();

	mark_free(pool, mark_alloc(pool, 1));
	mark_pool_seal(pool, MARK_SEAL_ALLOC);
#if MARK_SM >= 1
	mark_alloc(mark_arena_create("arena", 1, 0), 1);
#endif
#if MARK_SM >= 2
	mark_alloc(mark_default_collection(), 1);
#endif
#if MARK_SM >= 3
	MARK_COLLECTION(objects);

	mark_alloc(objects, 1);
	mark_alloc(mark_heap_create("heap", 1, 0), 1);
#endif
}

int main(void)
{
#if MARK_EX
	return mark_call_guarded(use, NULL, NULL);
#else
	use(NULL);
	return 0;
#endif
}
#endif
