// SPDX-License-Identifier: GPL-2.0-only
/* Knows nothing of the profiler. With "fork", a child works too. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static __attribute__((constructor(101))) void first_constructor(void)
{
	spin_cpu_ms(50);
}

static __attribute__((destructor)) void last_destructor(void)
{
	spin_cpu_ms(50);
}

NAMED(in_child, void)
{
	spin_cpu_ms(50);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "fork")) {
		pid_t child = fork();

		if (!child) {
			in_child();
			return 0;
		}
		printf("%d\n", child);
		wait(NULL);
	}
	spin_cpu_ms(50);
	return chdir("/");
}
