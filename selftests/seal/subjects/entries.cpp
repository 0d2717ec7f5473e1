// SPDX-License-Identifier: GPL-2.0-only
/* Allocates from jemalloc in ways that never pass through malloc(). */
#include <jemalloc/jemalloc.h>

static char *volatile kept;

/* Passes blocks between the two families of calls. */
static bool mix()
{
	kept = static_cast<char *>(
		mallocx(100, MALLOCX_ALIGN(256) | MALLOCX_ZERO));
	bool right = reinterpret_cast<size_t>(kept) % 256 == 0 && !kept[99] &&
		     malloc_usable_size(kept) == sallocx(kept, 0);

	kept[0] = 1;
	kept = static_cast<char *>(rallocx(kept, 9000, MALLOCX_ZERO));
	right = right && kept[0] == 1 && !kept[8999];
	free(kept);
	kept = static_cast<char *>(malloc(44));
	right = right && xallocx(kept, 44, 0, 0) >= 44;
	sdallocx(kept, 44, 0);
	return right;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return !mix();
	kept = static_cast<char *>(mallocx(11, 0));
	dallocx(kept, 0);
	kept = new char[22];
	delete[] kept;
	kept = static_cast<char *>(malloc(33));
	/* Only a block of jemalloc's own has this size. */
	return sallocx(kept, 0) != 48;
}
