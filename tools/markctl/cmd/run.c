// SPDX-License-Identifier: MIT
/* markctl run: checks a command, and gives the verdict. */
#include "cmd/commands.h"
#include "launch/launch.h"

static int run_main(int count, char **argv)
{
	char path[PATH_MAX];
	struct job job;
	int status;

	if (!count)
		quit("there is no command to run; see 'markctl run --help'");
	job = job_new(argv);
	run_locate(argv[0], true, path);
	if (!job_refuses(&job, path))
		launch(&job, path, argv);
	status = job_report(&job);
	if (job.run->signal && status == 128 + (int)job.run->signal)
		launch_die_alike((int)job.run->signal);
	run_free(job.run);
	return status;
}

const struct command run_command = {
	.name = "run",
	.operands = "[--] COMMAND [ARGUMENT...]",
	.purpose = "Run a program, and name what it does after the seal",
	.options = run_option_entries,
	.options_first = true,
	.main = run_main,
};
