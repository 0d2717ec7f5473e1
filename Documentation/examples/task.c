// SPDX-License-Identifier: MIT
/* A task that overflows its stack, and a program that goes on. */
#include <stdio.h>

#include <mark.h>

struct node {
	const struct node *next;
};

static void visit(const struct node *node, volatile int *depth)
{
	++*depth;
	if (node->next)
		visit(node->next, depth);
	--*depth;
}

static void plan(void *route)
{
	int depth = 0;

	visit(route, &depth);
}

int main(void)
{
	struct mark_task_attr attr = { .name = "planner",
				       .stack_size = 128 << 10 };
	struct node circle = { &circle };
	struct mark_task *task = mark_task_create(&attr, plan, &circle);

	if (!task) {
		puts(mark_last_error());
		return 1;
	}
	MARK_TRY {
		mark_task_join(task);
	}
	MARK_CATCH(mark_storage_error, e) {
		puts(e->message);
	}
	MARK_END;
	return 0;
}
