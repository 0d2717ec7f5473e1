// SPDX-License-Identifier: GPL-2.0-only
/* Each part of <mark/rt.h>, in what is both C and C++. It allocates twice. */
#include <mark/rt.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile block;

static void allocate(void *arg)
{
	(void)arg;
	block = malloc(10);
}

int main(void)
{
	{
		MARK_RT_SCOPE;
		MARK_RT_SCOPE;

		block = malloc(20);
		{
			MARK_ALLOW_SCOPE;

			block = malloc(30);
		}
	}
	printf("%ld\n", mark_rt_check(allocate, NULL));
	return 0;
}
