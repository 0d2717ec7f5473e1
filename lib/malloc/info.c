// SPDX-License-Identifier: MIT
/* glibc's calls for tuning and inspecting malloc, answered for our pool. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include <mark/default.h>
#include <mark/operations.h>

#include "malloc/route.h"

/* Real-time programs set these two so that freed memory stays resident. */
int mallopt(int parameter, int value)
{
	if ((parameter == M_TRIM_THRESHOLD && value < 0) ||
	    (parameter == M_MMAP_MAX && !value))
		route_keep_pages();
	return 1;
}

int malloc_trim(size_t pad)
{
	struct mark_heap *heap = route_heap();

	return heap && mark_heap_trim(heap);
}

struct mallinfo2 mallinfo2(void)
{
	struct mark_pool_stats stats;

	mark_pool_stats(mark_default_pool(), &stats);
	return (struct mallinfo2){ .arena = stats.size,
				   .usmblks = stats.peak,
				   .uordblks = stats.used,
				   .fordblks = stats.free };
}

struct mallinfo mallinfo(void)
{
	struct mallinfo2 info = mallinfo2();

	return (struct mallinfo){ .arena = info.arena,
				  .usmblks = info.usmblks,
				  .uordblks = info.uordblks,
				  .fordblks = info.fordblks };
}

void malloc_stats(void)
{
	struct mallinfo2 info = mallinfo2();

	fprintf(stderr, "markpool: %zu bytes, %zu in use, %zu at the peak\n",
		info.arena, info.uordblks, info.usmblks);
}

int malloc_info(int options, FILE *file)
{
	struct mallinfo2 info = mallinfo2();

	if (options)
		return EINVAL;
	fprintf(file,
		"<malloc version=\"markpool-1\">\n<pool size=\"%zu\" used=\"%zu\" peak=\"%zu\"/>\n</malloc>\n",
		info.arena, info.uordblks, info.usmblks);
	return 0;
}
