// SPDX-License-Identifier: MIT
/* How much of its stacks a thread has needed. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/error.h"
#include "core/stack.h"
#include "task/scratch.h"
#include "task/task.h"

/* The bytes from the first that is not @blank up to @top. Others may write. */
static __attribute__((no_sanitize("address", "thread"))) size_t
written_bytes(const char *start, const char *top, unsigned char blank)
{
	const uintptr_t blank_word = UINTPTR_MAX / 0xff * blank;
	const volatile uintptr_t *word = (const uintptr_t *)start;

	while ((const char *)word < top && *word == blank_word)
		word++;
	return top - (const char *)word;
}

static void task_stats(const struct mark_task *task,
		       struct mark_task_stats *stats)
{
	const char *floor = task->mapping + MARK_GUARD_BYTES;
	size_t size = task->attr.stack_size;

	*stats = (struct mark_task_stats){
		.stack_size = size,
		.stack_peak =
			written_bytes(floor, floor + size, MARK_STACK_PAINT),
		.secondary_stack_size = task->ss->size,
		.secondary_stack_peak =
			__atomic_load_n(&task->ss->peak, __ATOMIC_RELAXED),
		.alloca_size = task->alloca_pool->size,
		.alloca_peak = __atomic_load_n(&task->alloca_pool->peak,
					       __ATOMIC_RELAXED),
		.resident = task->mapping_size - 2 * MARK_GUARD_BYTES,
	};
}

/* Reading a page that was never touched would be a fault of our making. */
static char *lowest_resident_page(const char *floor)
{
	size_t page = getpagesize();
	char *lowest = (char *)((uintptr_t)__builtin_frame_address(0) & -page);
	unsigned char resident;

	for (char *at = lowest - page;
	     at >= floor && !mincore(at, page, &resident); at -= page)
		if (resident & 1)
			lowest = at;
	return lowest;
}

static int find_own_stack(char **floor, char **top)
{
	pthread_attr_t attr;
	size_t size;
	int err;

	if (mark_on_main_stack()) {
		*floor = mark_main_stack_floor();
		*top = mark_main_stack_top();
		return 0;
	}
	err = pthread_getattr_np(pthread_self(), &attr);
	if (err)
		return mark_fail(err, "cannot find this thread's stack: %s",
				 strerror(err));
	pthread_attr_getstack(&attr, (void **)floor, &size);
	pthread_attr_destroy(&attr);
	*top = *floor + size;
	return 0;
}

static int thread_stats(struct mark_task_stats *stats)
{
	char *floor = NULL, *top = NULL;
	int err = find_own_stack(&floor, &top);

	if (err)
		return err;
	*stats = (struct mark_task_stats){
		.stack_size = floor ? (size_t)(top - floor) : SIZE_MAX,
		.stack_peak =
			written_bytes(lowest_resident_page(floor), top, 0),
		.secondary_stack_size = mark_scratch_size(&mark_ss),
		.secondary_stack_peak = mark_ss.peak,
		.alloca_size = mark_scratch_size(&mark_alloca_pool),
		.alloca_peak = mark_alloca_pool.peak,
	};
	return 0;
}

int mark_task_stats(const struct mark_task *task, struct mark_task_stats *stats)
{
	if (!task)
		task = mark_current_task;
	if (!task)
		return thread_stats(stats);
	task_stats(task, stats);
	return 0;
}
