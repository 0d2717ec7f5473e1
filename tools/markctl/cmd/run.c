// SPDX-License-Identifier: MIT
/* markctl run: checks a command, and gives the verdict. */
#include <stdio.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "judge/verdict.h"
#include "launch/inspect.h"
#include "launch/launch.h"
#include "report/summary.h"
#include "saved/saved.h"

static const char *quote_command(struct run *run, char **argv)
{
	static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
		"%+,-./:=@_";
	g_autoptr(GString) line = g_string_new(NULL);

	for (char **at = argv; *at; at++) {
		g_autofree char *word = **at && !(*at)[strspn(*at, plain)] ?
						g_strdup(*at) :
						g_shell_quote(*at);

		g_string_append_printf(line, "%s%s", at > argv ? " " : "",
				       word);
	}
	return run_text(run, line->str);
}

static const char *one_line(struct run *run, const char *patterns)
{
	g_autofree char *line = g_strdup(patterns);

	return line ? run_text(run, g_strdelimit(line, "\n", ',')) : NULL;
}

static struct run *describe(const struct run_options *options, char **argv)
{
	struct run *run = run_new();

	run->command = quote_command(run, argv);
	run->seal = run_text(run, options->seal);
	run->forbid = run_text(run, options->forbid);
	run->forbid_in_scope = run_text(run, options->forbid_in_scope);
	run->pin = options->plan.pin;
	run->late = run_text(run, options->late);
	run->thread = one_line(run, options->threads);
	run->match = one_line(run, options->match);
	run->deadline = one_line(run, options->deadline);
	return run;
}

/* A command that can never be checked is not worth running. */
static bool is_refused(struct run *run, const struct run_options *options,
		       const char *path)
{
	g_autofree char *reason = inspect_program(path);

	if (!reason || access(path, X_OK) ||
	    (options->match && !options_match(options->match, path)))
		return false;
	run_note(run, NOTE_REFUSAL, "%s %s", path, reason);
	return true;
}

static int run_main(int count, char **argv)
{
	const struct run_options *options;
	g_autoptr(GError) error = NULL;
	char path[PATH_MAX];
	struct run *run;
	int status;

	if (!count)
		quit("there is no command to run; see 'markctl run --help'");
	launch_prepare();
	options = run_options_check();
	run = describe(options, argv);
	run_locate(argv[0], true, path);
	if (!is_refused(run, options, path))
		launch(run, options, path, argv);

	/* First, as a reader of the summary may block it, or be gone. */
	if (options->output)
		saved_write(run, options->output, &error);
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	summary_print(run, stderr);
	fflush(stderr);
	if (error)
		quit("%s", error->message);
	status = run_exit_status(run);
	if (run->signal && status == 128 + (int)run->signal)
		launch_die_alike((int)run->signal);
	run_free(run);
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
