// SPDX-License-Identifier: MIT
/* Interrupts: a task that waits for one, and runs a protected procedure. */
#include <errno.h>
#include <fcntl.h>
#include <mark/task.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "task/priority.h"

/**
 * struct mark_interrupt - A procedure that is attached
 * @object: Where it runs.
 * @procedure: The procedure.
 * @arg: Its argument.
 * @server: The task that runs it.
 * @signo: The signal, or 0 for a descriptor.
 * @previous: The signal's disposition before.
 * @stopping: Tells a signal's server to end.
 * @fd: The descriptor.
 * @fd_flags: Its status flags before.
 * @stop_fd: An eventfd that tells a descriptor's server to end.
 * @error: The negative errno that ended it early, or 0.
 */
struct mark_interrupt {
	struct mark_protected *object;
	mark_procedure_fn *procedure;
	void *arg;
	struct mark_task *server;
	int signo;
	struct sigaction previous;
	bool stopping;
	int fd;
	int fd_flags;
	int stop_fd;
	int error;
};

/* These are static, as a handler may still run after its signal is detached. */
static sem_t deliveries[NSIG];
static bool attached[NSIG];

static void run_procedure(const struct mark_interrupt *interrupt,
			  uint64_t value)
{
	MARK_PROTECTED(interrupt->object);

	interrupt->procedure(interrupt->arg, value);
}

static void on_signal(int signo)
{
	sem_post(&deliveries[signo]);
}

static void serve_signal(void *arg)
{
	struct mark_interrupt *interrupt = arg;
	sigset_t set;

	/* The program may have blocked it everywhere else. */
	sigemptyset(&set);
	sigaddset(&set, interrupt->signo);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	for (;;) {
		if (sem_wait(&deliveries[interrupt->signo]))
			continue;
		if (__atomic_load_n(&interrupt->stopping, __ATOMIC_ACQUIRE))
			return;
		run_procedure(interrupt, 1);
	}
}

/* timerfd and eventfd refuse to read under 8 bytes; UIO reads exactly 4. */
static int read_counter(int fd, uint64_t *value)
{
	ssize_t length = read(fd, value, sizeof(*value));
	uint32_t narrow;

	if (length < 0 && errno == EINVAL) {
		length = read(fd, &narrow, sizeof(narrow));
		if (length > 0)
			*value = narrow;
	}
	if (length < 0)
		return -errno;
	return length ? 0 : -EPIPE;
}

static void serve_fd(void *arg)
{
	struct mark_interrupt *interrupt = arg;
	struct pollfd fds[] = { { .fd = interrupt->stop_fd, .events = POLLIN },
				{ .fd = interrupt->fd, .events = POLLIN } };

	while (!interrupt->error) {
		uint64_t value = 0;
		int err;

		if (poll(fds, 2, -1) < 0)
			continue;
		if (fds[0].revents)
			return;
		err = read_counter(interrupt->fd, &value);
		if (!err)
			run_procedure(interrupt, value);
		else if (err != -EAGAIN && err != -EINTR && err != -ECANCELED)
			interrupt->error = err;
	}
}

static struct mark_interrupt *create(struct mark_protected *object,
				     mark_procedure_fn *procedure, void *arg)
{
	struct mark_interrupt *interrupt;

	if (!object || !procedure) {
		mark_fail(EINVAL,
			  "an interrupt needs an object and a procedure");
		return NULL;
	}
	interrupt = calloc(1, sizeof(*interrupt));
	if (!interrupt) {
		mark_fail(ENOMEM, "no memory to attach an interrupt");
		return NULL;
	}
	interrupt->object = object;
	interrupt->procedure = procedure;
	interrupt->arg = arg;
	return interrupt;
}

/* Puts back what attaching changed, and frees @interrupt. */
static void destroy(struct mark_interrupt *interrupt)
{
	if (interrupt->signo) {
		sigaction(interrupt->signo, &interrupt->previous, NULL);
		__atomic_clear(&attached[interrupt->signo], __ATOMIC_RELEASE);
	} else {
		fcntl(interrupt->fd, F_SETFL, interrupt->fd_flags);
		close(interrupt->stop_fd);
	}
	free(interrupt);
}

static struct mark_interrupt *start(struct mark_interrupt *interrupt,
				    void (*serve)(void *), const char *kind,
				    int number)
{
	char name[16];
	struct mark_task_attr attr = { .name = name,
				       .priority = interrupt->object->ceiling };
	int error;

	if (!attr.priority)
		attr.policy = MARK_POLICY_INHERIT;
	snprintf(name, sizeof(name), "%s-%d", kind, number);
	interrupt->server = mark_task_start(&attr, serve, interrupt, NULL);
	if (interrupt->server)
		return interrupt;
	error = errno;
	destroy(interrupt);
	errno = error;
	return NULL;
}

static int claim_signal(int signo, struct sigaction *previous)
{
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_RESTART };

	/* The faulting instruction would run again before any procedure. */
	if (signo == SIGSEGV || signo == SIGBUS || signo == SIGILL ||
	    signo == SIGFPE || signo == SIGKILL || signo == SIGSTOP ||
	    signo <= 0 || sigaction(signo, NULL, previous))
		return mark_fail(EINVAL, "signal %d cannot be attached", signo);
	if (__atomic_test_and_set(&attached[signo], __ATOMIC_ACQUIRE))
		return mark_fail(EBUSY, "signal %d is attached already", signo);
	sem_init(&deliveries[signo], 0, 0);
	sigaction(signo, &action, NULL);
	return 0;
}

struct mark_interrupt *mark_attach_signal(struct mark_protected *object,
					  int signo,
					  mark_procedure_fn *procedure,
					  void *arg)
{
	struct mark_interrupt *interrupt = create(object, procedure, arg);

	if (!interrupt)
		return NULL;
	if (claim_signal(signo, &interrupt->previous)) {
		free(interrupt);
		return NULL;
	}
	interrupt->signo = signo;
	return start(interrupt, serve_signal, "signal", signo);
}

static int claim_fd(struct mark_interrupt *interrupt, int fd)
{
	interrupt->fd = fd;
	interrupt->fd_flags = fcntl(fd, F_GETFL);
	if (interrupt->fd_flags < 0 ||
	    (interrupt->fd_flags & O_ACCMODE) == O_WRONLY)
		return mark_fail(EBADF, "descriptor %d is not open for reading",
				 fd);
	interrupt->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (interrupt->stop_fd < 0)
		return mark_fail(errno, "cannot attach descriptor %d: %m", fd);
	/* Setting a timer between the poll and the read would block the read. */
	fcntl(fd, F_SETFL, interrupt->fd_flags | O_NONBLOCK);
	return 0;
}

struct mark_interrupt *mark_attach_fd(struct mark_protected *object, int fd,
				      mark_procedure_fn *procedure, void *arg)
{
	struct mark_interrupt *interrupt = create(object, procedure, arg);

	if (!interrupt)
		return NULL;
	if (claim_fd(interrupt, fd)) {
		free(interrupt);
		return NULL;
	}
	return start(interrupt, serve_fd, "fd", fd);
}

int mark_detach(struct mark_interrupt *interrupt)
{
	int err;

	if (mark_protected_inside(interrupt->object))
		return mark_fail(
			EDEADLK,
			"cannot detach from inside the protected object");
	if (interrupt->signo) {
		__atomic_store_n(&interrupt->stopping, true, __ATOMIC_RELEASE);
		sem_post(&deliveries[interrupt->signo]);
	} else {
		eventfd_write(interrupt->stop_fd, 1);
	}
	mark_task_join(interrupt->server);
	err = interrupt->error;
	if (err)
		mark_fail(-err, "reading descriptor %d failed: %s",
			  interrupt->fd, strerror(-err));
	destroy(interrupt);
	return err;
}
