// SPDX-License-Identifier: MIT
/* The contestants that C programs have already. */
#include <stdlib.h>

#include "contestants.h"

/* libiberty's, whose header would also define alloca. */
void *portable_alloca(size_t bytes) __asm__("C_alloca");

void bare_call(int unused)
{
	for (int i = 0; i < ROUNDS; i++)
		bench_consume(NULL);
}

static NOINLINE char *make_string(int bytes)
{
	char *string = malloc(bytes);

	if (!string)
		abort();
	string[0] = 'x';
	return string;
}

void malloc_result(int bytes)
{
	for (int i = 0; i < ROUNDS; i++) {
		char *string = make_string(bytes);

		bench_keep(string);
		free(string);
	}
}

static NOINLINE void use_alloca(int bytes)
{
	bench_consume(__builtin_alloca(bytes));
}

void builtin_alloca(int bytes)
{
	for (int i = 0; i < ROUNDS; i++)
		use_alloca(bytes);
}

static NOINLINE void use_portable_alloca(int bytes)
{
	bench_consume(portable_alloca(bytes));
	bench_keep(0);
}

/* It frees a block only when it is called from a shallower frame. */
void libiberty_alloca(int bytes)
{
	for (int i = 0; i < ROUNDS; i++) {
		use_portable_alloca(bytes);
		portable_alloca(0);
	}
}
