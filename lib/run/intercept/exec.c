// SPDX-License-Identifier: MIT
/*
 * Announces each program that this one starts, so that markctl can tell if one never
 * loads the preload. All of this can run in a child of vfork().
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "run/intercept/wrappers.h"
#include "run/libc.h"
#include "run/processes.h"

static const char *look_up(char *const envp[], const char *name)
{
	size_t length = strlen(name);

	for (; envp && *envp; envp++)
		if (!strncmp(*envp, name, length) && (*envp)[length] == '=')
			return *envp + length + 1;
	return "";
}

static enum run_obstacle find_obstacle(char *const envp[],
				       char scratch[PATH_MAX])
{
	const char *preload = look_up(envp, "LD_PRELOAD");
	const char *name = strstr(preload, RUN_LIBRARY), *start = name;

	if (!name || strcmp(look_up(envp, RUN_ENV_BOARD), sensor.board_paths))
		return OBSTACLE_ENVIRONMENT;
	if (mark_sandboxed)
		return OBSTACLE_NONE;
	if (getuid() != geteuid() || getgid() != getegid())
		return OBSTACLE_PRIVILEGE;
	while (start > preload && !strchr(": ", start[-1]))
		start--;
	*scratch = '\0';
	strncat(scratch, start, MIN(strcspn(start, ": "), PATH_MAX - 1));
	return access(scratch, R_OK) ? OBSTACLE_UNREADABLE : OBSTACLE_NONE;
}

static void announce(enum run_request_kind kind, pid_t pid, const char *file,
		     bool search, char *const envp[])
{
	struct run_ticket ticket;
	int saved = errno;
	BYPASS;

	sensor_start();
	while (sensor_begin(&ticket, kind)) {
		struct run_message *message = ticket.message;

		message->pid = pid;
		message->obstacle = find_obstacle(envp, message->text);
		*message->text = '\0';
		if (mark_sandboxed)
			strncat(message->text, file, sizeof(message->text) - 1);
		else
			run_locate(file, search, message->text);
		if (sensor_send(&ticket))
			break;
	}
	errno = saved;
}

int exec_retract(int result)
{
	struct run_ticket ticket;
	BYPASS;

	processes_exec_failed = true;
	while (sensor_begin(&ticket, RUN_EXEC_FAILED)) {
		ticket.message->pid = processes_own_id();
		if (sensor_send(&ticket))
			break;
	}
	return result;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	CALLS_NOTICE();
	announce(RUN_EXEC, processes_own_id(), path, false, envp);
	return exec_retract(libc()->execve(path, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	CALLS_NOTICE();
	announce(RUN_EXEC, processes_own_id(), file, true, envp);
	return exec_retract(libc()->execvpe(file, argv, envp));
}

void exec_announce(int fd, const char *path, char *const envp[])
{
	char link[32], whole[PATH_MAX] = "";
	ssize_t length = 0;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd != AT_FDCWD && *path != '/' && !mark_sandboxed)
		length = readlink(link, whole, sizeof(whole) - 1);
	if (length >= 0)
		snprintf(whole + length, sizeof(whole) - length, "%s%s",
			 length && *path ? "/" : "", path);
	announce(RUN_EXEC, processes_own_id(), whole, false, envp);
}

EXPORTED int execveat(int fd, const char *path, char *const argv[],
		      char *const envp[], int flags)
{
	CALLS_NOTICE();
	exec_announce(fd, path, envp);
	return exec_retract(libc()->execveat(fd, path, argv, envp, flags));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	CALLS_NOTICE();
	exec_announce(fd, "", envp);
	return exec_retract(libc()->fexecve(fd, argv, envp));
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	for (const char *at = first; at; at = va_arg(copy, const char *))
		count++;
	va_end(copy);
	return count;
}

/* Defines one of execl() and its kin. An array on the stack needs no malloc(). */
#define EXEC_LIST(name, exec, environment)                          \
	EXPORTED int name(const char *file, const char *first, ...) \
	{                                                           \
		va_list rest;                                       \
		CALLS_NOTICE();                                     \
		va_start(rest, first);                              \
		const size_t count = count_arguments(first, rest);  \
		char *argv[count + 1], **envp;                      \
		argv[0] = (char *)first;                            \
		for (size_t at = 1; at <= count; at++)              \
			argv[at] = va_arg(rest, char *);            \
		envp = environment;                                 \
		va_end(rest);                                       \
		return exec(file, argv, envp);                      \
	}
EXEC_LIST(execl, execve, environ)
EXEC_LIST(execle, execve, va_arg(rest, char **))
EXEC_LIST(execlp, execvpe, environ)

/* Defines @name, which puts a pid or a pidfd in *@child for @pid_of to read. */
#define SPAWN(name, search, pid_of)                                           \
	EXPORTED int name(int *child, const char *file,                       \
			  const posix_spawn_file_actions_t *actions,          \
			  const posix_spawnattr_t *attr, char *const argv[],  \
			  char *const envp[])                                 \
	{                                                                     \
		int made, error;                                              \
		CALLS_NOTICE();                                               \
		error = libc()->name(&made, file, actions, attr, argv, envp); \
		if (error)                                                    \
			return error;                                         \
		announce(RUN_SPAWNED, pid_of(made), file, search, envp);      \
		if (child)                                                    \
			*child = made;                                        \
		return 0;                                                     \
	}
SPAWN(posix_spawn, false, (pid_t))
SPAWN(posix_spawnp, true, (pid_t))

#if __GLIBC_PREREQ(2, 39)
/* pidfd_getpid() reads /proc, which a sandbox may forbid. 0 means unknown. */
static pid_t pid_of_fd(int pidfd)
{
	int saved = errno;
	pid_t pid = mark_sandboxed ? 0 : pidfd_getpid(pidfd);

	errno = saved;
	return MAX(pid, 0);
}

SPAWN(pidfd_spawn, false, pid_of_fd)
SPAWN(pidfd_spawnp, true, pid_of_fd)
#endif

/*
 * libc does not tell us the shell's id. So announce the shell only if it cannot load
 * the preload, and under the id 0, from which no hello ever comes.
 */
static void announce_shell(void)
{
	char scratch[PATH_MAX];

	if (sensor.board && find_obstacle(environ, scratch))
		announce(RUN_EXEC, 0, "/bin/sh", false, environ);
}

EXPORTED int system(const char *command)
{
	CALLS_NOTICE();
	announce_shell();
	return libc()->system(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	CALLS_NOTICE();
	announce_shell();
	return libc()->popen(command, mode);
}
