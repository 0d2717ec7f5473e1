// SPDX-License-Identifier: MIT
/* The contestants of CException, if $(CEXCEPTION) says where its source is. */
#include "contestants.h"

#if __has_include(<CException.h>)
#include <CException.h>

static NOINLINE void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else if (depth)
		Throw(1);
	bench_keep(depth);
}

void cexception_raise(int depth)
{
	CEXCEPTION_T e;

	for (volatile int i = 0; i < ROUNDS; i++) {
		Try
		{
			descend(depth);
		}
		Catch(e)
		{
		}
	}
}

/* It has no deferred calls: each frame catches, cleans up and throws again. */
static NOINLINE void descend_cleaning(int depth)
{
	volatile CEXCEPTION_T e;

	Try
	{
		if (depth > 1)
			descend_cleaning(depth - 1);
		else if (depth)
			Throw(1);
	}
	Catch(e)
	{
		bench_consume(NULL);
		Throw(e);
	}
}

void cexception_cleanup(int depth)
{
	CEXCEPTION_T e;

	for (volatile int i = 0; i < ROUNDS; i++) {
		Try
		{
			descend_cleaning(depth);
		}
		Catch(e)
		{
		}
	}
}

void cexception_try(int unused)
{
	CEXCEPTION_T e;

	for (volatile int i = 0; i < ROUNDS; i++) {
		Try
		{
			bench_consume(NULL);
		}
		Catch(e)
		{
		}
	}
}
#endif
