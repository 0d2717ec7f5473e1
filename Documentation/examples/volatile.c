// SPDX-License-Identifier: MIT
/* Two ways to read, after a raise, what the try had changed. */
#include <stdio.h>

#include <mark.h>

static void step(int number)
{
	if (number == 3)
		mark_raise(mark_constraint_error, "out of range");
}

static int count_in_a_try(void)
{
	volatile int done = 0; /* Without volatile, this may be 0 again. */

	MARK_TRY {
		for (; done < 10; done++)
			step(done);
	}
	MARK_CATCH_ALL(e) {
	}
	MARK_END;
	return done;
}

static void count(void *counter)
{
	for (int *done = counter; *done < 10; ++*done)
		step(*done);
}

int main(void)
{
	int done = 0;

	mark_call_guarded(count, &done, NULL);
	printf("%d and %d\n", count_in_a_try(), done);
	return 0;
}
