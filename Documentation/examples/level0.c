// SPDX-License-Identifier: MIT
/* The least that libmark can be: one alloc-only heap, in a static buffer. */
#define MARK_SM 0

#include <stdio.h>

#include <mark.h>

static char heap[4096];

MARK_CONFIG(.heap_bottom = heap, .heap_top = heap + sizeof(heap));

static void on_storage_error(struct mark_pool *pool, size_t bytes,
			     const char *why)
{
	printf("hook: %zu bytes of %s: %s\n", bytes, pool->name, why);
}

static void allocate(void *what)
{
	mark_alloc(mark_default_pool(), 100);
	printf("%s: allocated\n", (char *)what);
}

int main(void)
{
	struct mark_occurrence e;

	mark_set_storage_hook(on_storage_error);
	allocate("first");
	allocate("second");
	mark_pool_seal(mark_default_pool(), MARK_SEAL_ALLOC);
	if (mark_call_guarded(allocate, "third", &e))
		printf("third: raised %s\n", e.exception->name);
	return 0;
}
