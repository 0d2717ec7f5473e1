/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of misuse. The harness itself takes SIGABRT for a failure. */
#ifndef SELFTESTS_DYING_H
#define SELFTESTS_DYING_H

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whether @misuse, run in a child, prints @words on stderr and aborts. */
static inline bool aborts_with(void (*misuse)(void), const char *words)
{
	char text[4096] = "";
	FILE *errors = tmpfile();
	pid_t child = fork();
	int status = 0;

	if (!child) {
		dup2(fileno(errors), STDERR_FILENO);
		misuse();
		_exit(0);
	}
	waitpid(child, &status, 0);
	rewind(errors);
	text[fread(text, 1, sizeof(text) - 1, errors)] = '\0';
	fclose(errors);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
	    strstr(text, words))
		return true;
	fprintf(stderr, "# status %#x, after: %s\n", status, text);
	return false;
}

#endif /* SELFTESTS_DYING_H */
