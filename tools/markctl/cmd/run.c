// SPDX-License-Identifier: MIT
/* markctl run and exec: check a command, as its parent or from beside it. */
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

static int exec_main(int count, char **argv)
{
	char path[PATH_MAX];
	struct job job;

	if (!count)
		quit("there is no command to run; see 'markctl exec --help'");
	run_options_follow();
	job = job_new(argv);
	run_locate(argv[0], true, path);
	if (job_refuses(&job, path))
		return job_report(&job);
	become(&job, path, argv);
}

const struct command exec_command = {
	.name = "exec",
	.operands = "[--] COMMAND [ARGUMENT...]",
	.purpose = "Become a service, and check it from a process beside it",
	.options = run_option_entries,
	.options_first = true,
	.main = exec_main,
};
