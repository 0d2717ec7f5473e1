// SPDX-License-Identifier: GPL-2.0-only
/* Allocates once, through a pointer, and says that it ran. */
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
	void *(*volatile allocate)(size_t) = malloc;

	return !allocate(1) || write(STDOUT_FILENO, "ran\n", 4) != 4;
}
