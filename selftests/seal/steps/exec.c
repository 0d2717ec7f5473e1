// SPDX-License-Identifier: GPL-2.0-only
/* Steps that run the program in $PROGRAM. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "steps.h"

static void replace(const char *way, char *path)
{
	char *const argv[2] = { path };

	if (!strcmp(way, "execv"))
		execv(path, argv);
	else if (!strcmp(way, "execve"))
		execve(path, argv, environ);
	else if (!strcmp(way, "execvp"))
		execvp(basename(path), argv);
	else if (!strcmp(way, "execl"))
		execl(path, path, NULL);
	else if (!strcmp(way, "execle"))
		execle(path, path, NULL, environ);
	else if (!strcmp(way, "execlp"))
		execlp(basename(path), path, NULL);
	else if (!strcmp(way, "fexecve"))
		fexecve(open(path, O_RDONLY), argv, environ);
	else if (!strcmp(way, "execveat"))
		execveat(AT_FDCWD, path, argv, environ, 0);
	else if (!strcmp(way, "syscall"))
		syscall(SYS_execve, path, argv, environ);
	else if (!strcmp(way, "inline"))
		inline_syscall(SYS_execve, (long)path, (long)argv,
			       (long)environ);
	require(false);
}

STEP(run)
{
	char *path = getenv("PROGRAM"), *argv[] = { path, NULL };
	int status;

	if (!strcmp(text, "system")) {
		require(!system(path));
		return;
	}
	if (!strcmp(text, "posix_spawn"))
		require(!posix_spawn(NULL, path, NULL, NULL, argv, environ));
	else if (!strcmp(text, "posix_spawnp"))
		require(!posix_spawnp(NULL, basename(path), NULL, NULL, argv,
				      environ));
#if __GLIBC_PREREQ(2, 39)
	else if (!strcmp(text, "pidfd_spawn"))
		require(!pidfd_spawn(&(int){ 0 }, path, NULL, NULL, argv,
				     environ));
	else if (!strcmp(text, "pidfd_spawnp"))
		require(!pidfd_spawnp(&(int){ 0 }, basename(path), NULL, NULL,
				      argv, environ));
#endif
	else if (!fork())
		replace(text, path);
	require(wait(&status) > 0 && !status);
}

/* Becomes a sleep, with no word to libc and no environment. */
STEP(sleep_inline)
{
	const char *const argv[] = { "sleep", text, NULL };

	inline_syscall(SYS_execve, (long)"/bin/sleep", (long)argv, 0);
	require(false);
}

STEP(unsetenv)
{
	unsetenv(text);
}
