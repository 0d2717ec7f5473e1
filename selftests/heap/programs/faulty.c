// SPDX-License-Identifier: GPL-2.0-only
/* faulty slim|fat FAULT: commits one fault with a heap's block, or "none". */
#include <stdio.h>
#include <string.h>

#include <mark.h>

static __attribute__((noinline)) int peek(const char *byte)
{
	return __atomic_load_n(byte, __ATOMIC_RELAXED) == 'x' && puts("x");
}

static __attribute__((noinline)) void lose_blocks(struct mark_heap *heap)
{
	for (int i = 0; i < 10; i++)
		mark_alloc(heap, 777);
}

int main(int argc, char **argv)
{
	static struct mark_heap *heap;
	const char *fault = argv[argc - 1];
	char *block = NULL;

	heap = mark_heap_create("faulty", 2 << 20,
				strcmp(argv[1], "fat") ? 0 : MARK_HEAP_FAT);
	for (size_t bytes = 1; bytes < 100000; bytes += bytes / 4 + 1) {
		mark_free(heap, mark_alloc_aligned(heap, bytes, 64));
		block = memset(mark_heap_realloc(heap, block, bytes), 1, bytes);
	}
	mark_free(heap, block);
	block = mark_alloc(heap, 21);
	if (!strcmp(fault, "uninitialised"))
		peek(block);
	memset(block, 1, mark_heap_usable_size(heap, block));
	if (!strcmp(fault, "overrun"))
		peek(block + 21);
	if (!strcmp(fault, "underrun"))
		peek(block - 1);
	mark_free(heap, block);
	if (!strcmp(fault, "stale"))
		peek(block + 16);
	if (!strcmp(fault, "leak")) {
		lose_blocks(mark_heap_create_in(mark_alloc(heap, 65536), 65536,
						MARK_POOL_LOCAL));
		lose_blocks(heap);
		return 0;
	}
	return mark_pool_check(heap) || mark_pool_destroy(heap);
}
