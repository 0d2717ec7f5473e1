// SPDX-License-Identifier: MIT
/* seal-start WORKLOAD COMMAND...: times it beside an empty program. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static double time_command(const void *input)
{
	char *const *argv = input;
	posix_spawn_file_actions_t quiet;
	uint64_t start;
	int status;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null",
					 O_WRONLY, 0);
	start = bench_now_ns();
	if (posix_spawn(NULL, argv[0], &quiet, NULL, argv, environ) ||
	    wait(&status) < 0 || status)
		exit(1);
	posix_spawn_file_actions_destroy(&quiet);
	return (double)(bench_now_ns() - start) / 1e6;
}

int main(int argc, char **argv)
{
	const char *alone[] = { "/bin/true", NULL };
	const struct bench_case cases[] = {
		{ "markctl", time_command, argv + 2 },
		{ "alone", time_command, alone },
	};

	if (argc < 3)
		return 2;
	bench_compare("start", argv[1], "ms", cases, BENCH_COUNT(cases));
	return 0;
}
