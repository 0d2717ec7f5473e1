// SPDX-License-Identifier: MIT
/* Two allocations, the seal, and a third that fails. */
#include <err.h>
#include <stdio.h>

#include <mark.h>

struct axis {
	double position;
	double velocity;
};

static void take(struct mark_arena *arena, const char *which)
{
	struct axis *axis = mark_try_new(arena, struct axis);

	if (axis)
		printf("%s allocation: done\n", which);
	else
		printf("%s allocation: %m\n", which);
}

int main(void)
{
	struct mark_arena *arena = mark_arena_create("init", 1 << 20, 0);

	if (!arena)
		errx(1, "%s", mark_last_error());
	take(arena, "first");
	take(arena, "second");
	if (mark_pool_seal(arena, MARK_SEAL_ALLOC))
		errx(1, "%s", mark_last_error());
	printf("sealed\n");
	take(arena, "third");
	mark_pool_destroy(arena);
	return 0;
}
