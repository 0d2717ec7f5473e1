/* SPDX-License-Identifier: MIT */
/* The operations that are timed. The argument is a depth, or a size in bytes. */
#ifndef CONTESTANTS_H
#define CONTESTANTS_H

#include "bench.h"

MARK_BEGIN_DECLS

#define NOINLINE __attribute__((noinline))

/* How many times an operation does its job. */
#define ROUNDS 16

typedef void operation_fn(int argument);

/* What contestants call: it does nothing, but they cannot know that. */
void bench_consume(void *pointer);

operation_fn bare_call;

/* Raise and catch; the same with a cleanup in each frame; a try alone. */
operation_fn ours_raise, ours_raise_returning, ours_raise_formatted,
	ours_cleanup, ours_try;
operation_fn cxx_raise, cxx_cleanup, cxx_try;
operation_fn gnat_raise, gnat_cleanup, gnat_try;
__attribute__((weak)) operation_fn cexception_raise, cexception_cleanup,
	cexception_try;

/* Have a function return a block, and release it. */

operation_fn ours_result, malloc_result, gnat_result;

/* Take a block that lasts until the function returns. */
operation_fn ours_scoped_alloca, ours_hooked_alloca, builtin_alloca,
	libiberty_alloca;

void adainit(void);

MARK_END_DECLS

#endif /* CONTESTANTS_H */
