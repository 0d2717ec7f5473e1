// SPDX-License-Identifier: MIT
/* markctl: picks the command, parses its options and checks its output. */
#include <errno.h>
#include <mark/base.h>
#include <signal.h>
#include <stdio.h>

#include "cmd/commands.h"

static const struct command *const commands[] = {
	&run_command,  &exec_command, &attach_command, &show_command,
	&stat_command, &seal_command, &check_command,  NULL,
};

static void print_usage(FILE *out)
{
	fputs("Usage: markctl COMMAND [OPTION...]\n\n", out);
	for (const struct command *const *at = commands; *at; at++)
		fprintf(out, "  %-7s %s\n", (*at)->name, (*at)->purpose);
	fputs("\nSee 'markctl COMMAND --help', or markctl(1).\n", out);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *at = commands; *at; at++)
		if (g_str_equal((*at)->name, name))
			return *at;
	quit("'%s' is not a command; see 'markctl --help'", name);
}

/* GLib would turn the ellipsis in its help into "?" in the C locale. */
static void print_verbatim(const char *text)
{
	fputs(text, stdout);
}

/* GLib would take "--follow=json" for "--follow". */
static void refuse_values(const struct command *command, char **words,
			  int count)
{
	for (const GOptionEntry *entry = command->options;
	     entry && entry->long_name; entry++) {
		g_autofree char *start =
			g_strconcat("--", entry->long_name, "=", NULL);

		for (int at = 0; entry->arg == G_OPTION_ARG_NONE && at < count;
		     at++)
			if (g_str_has_prefix(words[at], start))
				quit("--%s takes no value; see '%s --help'",
				     entry->long_name, g_get_prgname());
	}
}

/* @argv starts with the command's name. */
static int call(const struct command *command, int argc, char **argv)
{
	g_autoptr(GOptionContext)
		context = g_option_context_new(command->operands);
	g_autofree char *name = g_strconcat("markctl ", command->name, NULL);
	g_auto(GStrv) words = g_strdupv(argv);
	g_autoptr(GError) error = NULL;
	int count = argc;

	g_set_prgname(name);
	g_set_print_handler(print_verbatim);
	g_option_context_set_summary(context, command->purpose);
	g_option_context_set_strict_posix(context, command->options_first);
	if (command->options)
		g_option_context_add_main_entries(context, command->options,
						  NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		quit("%s; see '%s --help'", error->message, name);
	refuse_values(command, words,
		      command->options_first ? count - argc + 1 : count);

	/* GLib leaves the "--" in place when an option-like word follows it. */
	if (argc > 1 && g_str_equal(argv[1], "--"))
		argc--, argv++;
	argv[argc] = NULL;

	/* We report a failed write, but a command must not inherit this. */
	if (!command->options_first)
		signal(SIGPIPE, SIG_IGN);
	return command->main(argc - 1, argv + 1);
}

static int dispatch(int argc, char **argv)
{
	static const char *const help[] = { "--help", "-h", "help", NULL };

	if (argc < 2) {
		print_usage(stderr);
		return MARK_EXIT_REFUSED;
	}
	if (g_strv_contains(help, argv[1]))
		print_usage(stdout);
	else if (g_str_equal(argv[1], "--version"))
		puts("markctl " MARKCTL_VERSION);
	else
		return call(find_command(argv[1]), argc - 1, argv + 1);
	return 0;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		quit("cannot write the output: %s", g_strerror(errno));
	return status;
}
