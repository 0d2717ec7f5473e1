// SPDX-License-Identifier: MIT
/* A heap as the rcutils_allocator_t that ROS 2's rcl and rclc take. */
#include <mark.h>
#include <rcutils/allocator.h>
#include <rcutils/error_handling.h>
#include <rcutils/types/string_map.h>
#include <stdio.h>
#include <string.h>

static void *allocate(size_t size, void *heap)
{
	return mark_heap_alloc(heap, size);
}

static void deallocate(void *block, void *heap)
{
	mark_heap_free(heap, block);
}

static void *reallocate(void *block, size_t size, void *heap)
{
	return mark_heap_realloc(heap, block, size);
}

static void *zero_allocate(size_t count, size_t size, void *heap)
{
	size_t bytes;
	void *block;

	if (__builtin_mul_overflow(count, size, &bytes))
		return NULL;
	block = mark_heap_alloc(heap, bytes);
	return block ? memset(block, 0, bytes) : NULL;
}

static rcutils_allocator_t allocator_on(struct mark_heap *heap)
{
	return (rcutils_allocator_t){
		.allocate = allocate,
		.deallocate = deallocate,
		.reallocate = reallocate,
		.zero_allocate = zero_allocate,
		.state = heap,
	};
}

int main(void)
{
	struct mark_heap *heap = mark_heap_create("node", 64 << 10, 0);
	rcutils_string_map_t map = rcutils_get_zero_initialized_string_map();
	struct mark_pool_stats stats;
	rcutils_ret_t status;

	if (!heap)
		return 1;
	status = rcutils_string_map_init(&map, 1, allocator_on(heap));
	for (int i = 0; status == RCUTILS_RET_OK; i++) {
		char key[32];

		snprintf(key, sizeof(key), "joint_%d", i);
		status = rcutils_string_map_set(&map, key, "position");
	}
	rcutils_reset_error();
	printf("joint_100 is %s; a full heap gives %s\n",
	       rcutils_string_map_get(&map, "joint_100"),
	       status == RCUTILS_RET_BAD_ALLOC ? "BAD_ALLOC" : "another error");

	status = rcutils_string_map_fini(&map);
	mark_pool_stats(heap, &stats);
	printf("%zu bytes are in use at the end\n", stats.used);
	return status;
}
