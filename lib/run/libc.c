// SPDX-License-Identifier: MIT
/* The functions that this library stands in front of. */
#include "run/libc.h"

#include <stdbool.h>

#define LOOK_UP(name) (next.name = dlsym(RTLD_NEXT, #name)),

const struct libc *libc(void)
{
	static _Atomic bool found;
	static struct libc next;

	if (!found)
		found = (LIBC_FUNCTIONS(LOOK_UP) true);
	return &next;
}
