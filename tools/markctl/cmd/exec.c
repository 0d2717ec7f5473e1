// SPDX-License-Identifier: MIT
/* markctl exec: becomes a command, and checks it from beside it. */
#include "cmd/commands.h"
#include "launch/become.h"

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
