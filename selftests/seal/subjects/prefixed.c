// SPDX-License-Identifier: GPL-2.0-only
/* Gives free() a block from ALLOCATE, such as mi_malloc(). */
#include <stdlib.h>
#include <unistd.h>

void *ALLOCATE(size_t bytes);

int main(void)
{
	if (write(STDOUT_FILENO, "began", 5) < 0)
		return 1;
	free(ALLOCATE(10));
	return 0;
}
