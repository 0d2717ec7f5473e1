// SPDX-License-Identifier: MIT
/* The functions that this library stands in front of. */
#include "run/libc.h"

#include <stdbool.h>

#include "core/segments.h"

#define LOOK_UP(name) (next.name = dlsym(RTLD_NEXT, #name)),

const struct libc *libc(void)
{
	static _Atomic bool found;
	static struct libc next;

	if (!found)
		found = (LIBC_FUNCTIONS(LOOK_UP) true);
	return &next;
}

#if __GLIBC_PREREQ(2, 35)
const char *libc_object_path(const void *address)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found))
		return NULL;
	return found.dlfo_link_map->l_name;
}
#else
struct search {
	const void *address;
	const char *path;
};

static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	if (mark_segment_at(object, (uintptr_t)search->address, 1))
		search->path = object->dlpi_name;
	return !!search->path;
}

const char *libc_object_path(const void *address)
{
	struct search search = { address, NULL };

	dl_iterate_phdr(visit, &search);
	return search.path;
}
#endif
