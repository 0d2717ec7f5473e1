// SPDX-License-Identifier: MIT
/* libmark's contestants. */
#include <mark.h>

#include "contestants.h"

static MARK_DEFINE_EXCEPTION(failure);

static NOINLINE void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else if (depth)
		mark_raise(failure, "the input is not as expected");
	bench_keep(depth);
}

void ours_raise(int depth)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		MARK_TRY {
			descend(depth);
		}
		MARK_CATCH(failure, e) {
		}
		MARK_END;
	}
}

static NOINLINE void catch_and_return(int depth)
{
	MARK_TRY {
		descend(depth);
	}
	MARK_CATCH(failure, e) {
	}
	MARK_END;
}

void ours_raise_returning(int depth)
{
	for (int i = 0; i < ROUNDS; i++)
		catch_and_return(depth);
}

static NOINLINE void descend_formatting(int depth)
{
	if (depth > 1)
		descend_formatting(depth - 1);
	else if (depth)
		mark_raise(failure, "input %d is not as expected", depth);
	bench_keep(depth);
}

void ours_raise_formatted(int depth)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		MARK_TRY {
			descend_formatting(depth);
		}
		MARK_CATCH(failure, e) {
		}
		MARK_END;
	}
}

static NOINLINE void descend_cleaning(int depth)
{
	MARK_DEFER(bench_consume, NULL);

	if (depth > 1)
		descend_cleaning(depth - 1);
	else if (depth)
		mark_raise(failure, "the input is not as expected");
}

void ours_cleanup(int depth)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		MARK_TRY {
			descend_cleaning(depth);
		}
		MARK_CATCH(failure, e) {
		}
		MARK_END;
	}
}

void ours_try(int unused)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		MARK_TRY {
			bench_consume(NULL);
		}
		MARK_CATCH(failure, e) {
		}
		MARK_END;
	}
}

static NOINLINE char *make_string(int bytes)
{
	char *string = mark_ss_alloc(bytes);

	string[0] = 'x';
	return string;
}

void ours_result(int bytes)
{
	for (int i = 0; i < ROUNDS; i++) {
		MARK_SS_SCOPE;

		bench_keep(make_string(bytes));
	}
}

static NOINLINE void use_alloca(int bytes)
{
	MARK_FRAME;

	bench_consume(mark_alloca(bytes));
}

void ours_scoped_alloca(int bytes)
{
	for (int i = 0; i < ROUNDS; i++)
		use_alloca(bytes);
}
