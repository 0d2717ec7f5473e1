/* SPDX-License-Identifier: MIT */
/* What the commands share: their description, options, and ways to fail. */
#ifndef MARKCTL_CLI_H
#define MARKCTL_CLI_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct command {
	const char *name;
	const char *operands; /* for the usage line: "FILE|PID" */
	const char *purpose; /* one line */
	const GOptionEntry *options; /* or NULL; take text as ARG_FILENAME */
	bool options_first; /* they end at the first operand, as for env(1) */
	/* Takes what is left after the options. Returns the exit status. */
	int (*main)(int count, char **operands);
};

/* Prints "markctl: MESSAGE" and exits with MARK_EXIT_REFUSED. */
G_GNUC_PRINTF(1, 2) G_NORETURN void quit(const char *format, ...);

/* Sets *@error to the message, and returns false. */
G_GNUC_PRINTF(2, 3) bool fail(GError **error, const char *format, ...);

/* The index of @text, the value of @option, in @words. Quits if it has none. */
int parse_choice(const char *option, const char *text,
		 const char *const words[]);

/* Whether @text is a process id, which is then stored in *@pid. */
bool parse_pid(const char *text, uint32_t *pid);

#endif /* MARKCTL_CLI_H */
