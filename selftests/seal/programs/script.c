// SPDX-License-Identifier: GPL-2.0-only
/*
 * script STEP...: an unmodified program that does as it is told. The steps from
 * "thread" or "fork[=WAY]" to "end" go to a new thread, or to a child that is
 * awaited.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "seal/steps/steps.h"

extern const struct step __start_steps[], __stop_steps[];

static pthread_t last_thread;
static sem_t semaphores[4];

void say(const char *text)
{
	char line[128];
	int length = snprintf(line, sizeof(line), "%s\n", text);

	require(write(STDOUT_FILENO, line, length) == length);
}

STEP(say)
{
	say(text);
}

STEP(pid)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	say(pid);
}

/* Until the file exists. */
STEP(await)
{
	while (access(text, F_OK))
		usleep(2000);
}

STEP(pause)
{
	say("paused");
	step_await("go");
}

STEP(post)
{
	sem_post(&semaphores[number(text)]);
}

STEP(wait)
{
	while (sem_wait(&semaphores[number(text)]))
		;
}

STEP(join)
{
	require(!pthread_join(last_thread, NULL));
}

/* The program is not linked with libmark, but markctl brings it. */
STEP(seal)
{
	int (*seal)(unsigned int flags) = dlsym(RTLD_DEFAULT, "mark_seal");

	require(seal && !seal(number(text)));
}

STEP(name)
{
	require(!pthread_setname_np(pthread_self(), text));
}

STEP(name_last)
{
	require(!pthread_setname_np(last_thread, text));
}

STEP(name_prctl)
{
	require(!prctl(PR_SET_NAME, text));
}

STEP(name_raw)
{
	require(!syscall(SYS_prctl, PR_SET_NAME, text));
}

STEP(name_inline)
{
	require(!inline_syscall(SYS_prctl, PR_SET_NAME, (long)text, 0));
}

/* In milliseconds. */
STEP(sleep)
{
	for (size_t left = number(text); left; left--)
		usleep(1000);
}

STEP(priority)
{
	const struct sched_param param = { (int)number(text) };

	require(!sched_setscheduler(
		0, param.sched_priority ? SCHED_FIFO : SCHED_OTHER, &param));
}

STEP(daemon)
{
	require(!daemon(true, true));
}

STEP(close_all)
{
	closefrom(STDERR_FILENO + 1);
}

STEP(close_output)
{
	close(STDOUT_FILENO);
}

STEP(close_errors)
{
	close(STDERR_FILENO);
}

STEP(printf)
{
	printf("%s\n", text);
}

STEP(exit)
{
	exit((int)number(text));
}

STEP(exit_thread)
{
	pthread_exit(NULL);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

STEP(idlers)
{
	for (size_t left = number(text); left; left--)
		require(!pthread_create(&last_thread, NULL, idle, NULL));
}

static void take_step(const char *word)
{
	size_t length = strcspn(word, "=");

	for (const struct step *at = __start_steps; at < __stop_steps; at++) {
		if (strlen(at->name) == length &&
		    !strncmp(at->name, word, length)) {
			at->take(word + length + !!word[length]);
			return;
		}
	}
	require(false);
}

static bool is(const char *word, const char *keyword)
{
	return !strcmp(word, keyword);
}

static void *take_steps(void *list);

static int run_cloned(void *list)
{
	take_steps(list);
	return 0;
}

/* Returns in the parent alone. */
static void make_child(const char *way, char **steps)
{
	static char stack[256 << 10] __attribute__((aligned(16)));
	long pid;

	if (is(way, "=clone"))
		pid = clone(run_cloned, stack + sizeof(stack), SIGCHLD, steps);
	else if (is(way, "=syscall"))
		pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	else if (is(way, "=inline"))
		pid = inline_syscall(SYS_clone, SIGCHLD, 0, 0);
	else
		pid = is(way, "=_Fork") ? _Fork() : fork();
	require(pid >= 0);
	if (pid)
		return;
	take_steps(steps);
	exit(0);
}

static void *take_steps(void *list)
{
	for (char **at = list; *at && !is(*at, "end"); at++) {
		int status;

		if (is(*at, "thread")) {
			require(!pthread_create(&last_thread, NULL, take_steps,
						at + 1));
		} else if (strncmp(*at, "fork", 4)) {
			take_step(*at);
			continue;
		} else {
			make_child(*at + 4, at + 1);
			require(wait(&status) > 0 && !status);
		}
		while (!is(*at, "end"))
			at++;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	for (int at = 0; at < 4; at++)
		sem_init(&semaphores[at], 0, 0);
	take_steps(argv + 1);
	return 0;
}
