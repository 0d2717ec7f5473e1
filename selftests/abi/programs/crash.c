// SPDX-License-Identifier: GPL-2.0-only
/* Leaves a marker in a sealed pool, where only a core file can have it. */
#include <stdio.h>
#include <stdlib.h>

#include "../abi.h"

char *marker;

int main(void)
{
	char *pool = pool_committed(MIB(1), 0);

	if (!pool || pool_seal(pool, MARKPOOL_SEAL_ALLOC, 0, PAGES(1)))
		return 1;
	marker = pool + MIB(1) / 2;
	snprintf(marker, 32, "in the pool: %d", 6 * 7);
	abort();
}
