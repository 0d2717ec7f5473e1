// SPDX-License-Identifier: MIT
/* Unchanged source, built with the compat headers and -finstrument-functions. */
#include <alloca.h>

#include "contestants.h"

static NOINLINE void use_alloca(int bytes)
{
	bench_consume(alloca(bytes));
}

void ours_hooked_alloca(int bytes)
{
	for (int i = 0; i < ROUNDS; i++)
		use_alloca(bytes);
}
