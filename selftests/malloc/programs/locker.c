// SPDX-License-Identifier: GPL-2.0-only
/* Locks all memory, then allocates until it fails; prints how many MiB it got. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int main(void)
{
	void *block, *last = malloc(1);
	int count = 0;

	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		err(1, "mlockall");
	for (; count < 1024 && (block = calloc(1, 64 << 10)); count++)
		last = memset(block, 1, 64 << 10);
	if (errno != ENOMEM)
		errx(1, "the limit was never met");
	free(last);
	if (!malloc(64 << 10))
		errx(1, "the pool did not stay usable");
	printf("%d\n", count / 16);
	return 0;
}
