// SPDX-License-Identifier: MIT
/*
 * Announces each program that this one starts, so that markctl misses one that
 * never says hello. All of this can run in a child of vfork().
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "run/intercept/syscalls.h"
#include "run/intercept/calls.h"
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

/* 0 stands for a process whose hello markctl cannot wait for. */
static pid_t own_id(void)
{
	BYPASS;

	return mark_sandboxed ? 0 : getpid();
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
		ticket.message->pid = own_id();
		if (sensor_send(&ticket))
			break;
	}
	return result;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	CALLS_NOTICE();
	announce(RUN_EXEC, own_id(), path, false, envp);
	return exec_retract(libc()->execve(path, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	CALLS_NOTICE();
	announce(RUN_EXEC, own_id(), file, true, envp);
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
	announce(RUN_EXEC, own_id(), whole, false, envp);
}

EXPORTED int execveat(int fd, const char *path, char *const argv[],
		      char *const envp[], int flags)
{
	exec_announce(fd, path, envp);
	return exec_retract(libc()->execveat(fd, path, argv, envp, flags));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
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

static int exec_list(typeof(execve) *exec, const char *file, const char *first,
		     va_list rest, bool environment_follows)
{
	size_t count = count_arguments(first, rest);
	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t at = 1; at <= count; at++)
		argv[at] = va_arg(rest, char *);
	return exec(file, argv,
		    environment_follows ? va_arg(rest, char **) : environ);
}

EXPORTED int execl(const char *file, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execve, file, first, rest, false);
	va_end(rest);
	return result;
}

EXPORTED int execle(const char *file, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execve, file, first, rest, true);
	va_end(rest);
	return result;
}

EXPORTED int execlp(const char *file, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(execvpe, file, first, rest, false);
	va_end(rest);
	return result;
}

static int spawn(bool search, pid_t *pid, const char *file,
		 const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *attr, char *const argv[],
		 char *const envp[])
{
	typeof(posix_spawn) *next = search ? libc()->posix_spawnp :
					     libc()->posix_spawn;
	pid_t child;
	int error = next(&child, file, actions, attr, argv, envp);

	if (error)
		return error;
	announce(RUN_SPAWNED, child, file, search, envp);
	if (pid)
		*pid = child;
	return 0;
}

EXPORTED int posix_spawn(pid_t *pid, const char *path,
			 const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attr, char *const argv[],
			 char *const envp[])
{
	CALLS_NOTICE();
	return spawn(false, pid, path, actions, attr, argv, envp);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file,
			  const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attr, char *const argv[],
			  char *const envp[])
{
	CALLS_NOTICE();
	return spawn(true, pid, file, actions, attr, argv, envp);
}

#if __GLIBC_PREREQ(2, 39)
static int spawn_for_fd(bool search, int *pidfd, const char *file,
			const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attr, char *const argv[],
			char *const envp[])
{
	typeof(pidfd_spawn) *next = search ? libc()->pidfd_spawnp :
					     libc()->pidfd_spawn;
	int error = next(pidfd, file, actions, attr, argv, envp);
	int saved = errno;
	pid_t child;

	if (error)
		return error;
	/* It reads /proc, which a sandbox may forbid. */
	child = mark_sandboxed ? 0 : pidfd_getpid(*pidfd);
	errno = saved;
	announce(RUN_SPAWNED, MAX(child, 0), file, search, envp);
	return 0;
}

EXPORTED int pidfd_spawn(int *pidfd, const char *path,
			 const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attr, char *const argv[],
			 char *const envp[])
{
	CALLS_NOTICE();
	return spawn_for_fd(false, pidfd, path, actions, attr, argv, envp);
}

EXPORTED int pidfd_spawnp(int *pidfd, const char *file,
			  const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attr, char *const argv[],
			  char *const envp[])
{
	CALLS_NOTICE();
	return spawn_for_fd(true, pidfd, file, actions, attr, argv, envp);
}
#endif

/* libc keeps the shell's id to itself; 0 is one that never says hello. */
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
