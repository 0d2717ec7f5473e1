// SPDX-License-Identifier: GPL-2.0-only
/* Allocates from jemalloc in ways that never pass through malloc(). */
#include <jemalloc/jemalloc.h>

static char *volatile kept;

int main()
{
	kept = static_cast<char *>(mallocx(11, 0));
	dallocx(kept, 0);
	kept = new char[22];
	delete[] kept;
	kept = static_cast<char *>(malloc(33));
	/* Only a block of jemalloc's own has this size. */
	return sallocx(kept, 0) != 48;
}
