// SPDX-License-Identifier: MIT
/* seal-start wall|cpu WORKLOAD COMMAND...: times it beside an empty program. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

/* In the guest, waiting for the host's files moves the clock at random. */
static bool cpu_time;

static double ms(struct timeval time)
{
	return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

static double time_command(const void *input)
{
	char *const *argv = input;
	posix_spawn_file_actions_t quiet;
	struct rusage usage;
	uint64_t start;
	int status;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null",
					 O_WRONLY, 0);
	start = bench_now_ns();
	if (posix_spawn(NULL, argv[0], &quiet, NULL, argv, environ) ||
	    wait3(&status, 0, &usage) < 0 || status)
		exit(1);
	posix_spawn_file_actions_destroy(&quiet);
	return cpu_time ? ms(usage.ru_utime) + ms(usage.ru_stime) :
			  (double)(bench_now_ns() - start) / 1e6;
}

int main(int argc, char **argv)
{
	static const char *const alone[] = { "/bin/true", NULL };
	const struct bench_case cases[] = {
		{ "markctl", time_command, argv + 3 },
		{ "alone", time_command, alone },
	};

	if (argc < 4)
		return 2;
	cpu_time = !strcmp(argv[1], "cpu");
	bench_compare("start", argv[2], "ms", cases, BENCH_COUNT(cases));
	return 0;
}
