// SPDX-License-Identifier: MIT
/* Where threads' stacks lie. */
#include "core/stack.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/settings.h"

#define SIZE_IF_UNLIMITED (8 << 20)

size_t mark_whole_pages(size_t bytes)
{
	size_t page = getpagesize();

	return (bytes + page - 1) & -page;
}

/* The kernel's limit in whole pages, or 0 for none. */
static size_t stack_rlimit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur > SIZE_MAX >> 20)
		return 0;
	return limit.rlim_cur & -(size_t)getpagesize();
}

char *mark_main_stack_top(void)
{
	/* exec puts the program's path at the very top of the stack. */
	const char *path = (const char *)getauxval(AT_EXECFN);

	return (char *)mark_whole_pages((uintptr_t)path + strlen(path));
}

size_t mark_main_stack_setting(void)
{
	size_t size =
		mark_setting_size(mark_configured()->stack_size, "MARK_STACK");
	size_t limit = stack_rlimit();

	if (size >= (limit ? limit : SIZE_MAX >> 20))
		return 0;
	return mark_whole_pages(size);
}

char *mark_main_stack_floor(void)
{
	size_t size = mark_main_stack_setting() ?: stack_rlimit();

	return size ? mark_main_stack_top() - size : NULL;
}

bool mark_on_main_stack(void)
{
	size_t depth = (uintptr_t)mark_main_stack_top() -
		       (uintptr_t)__builtin_frame_address(0);
	size_t limit = stack_rlimit();

	/* In the child of a fork, the first thread may be on any stack. */
	return gettid() == getpid() && (!limit || depth <= limit);
}

size_t mark_usual_stack_size(void)
{
	size_t size = mark_on_main_stack() ? mark_main_stack_setting() : 0;

	return size ?: stack_rlimit() ?: SIZE_IF_UNLIMITED;
}
