// SPDX-License-Identifier: MIT
/*
 * Sends the run so far to each client that connects and has the right to see it.
 *
 * Root and markctl's own user get all of it. A program may have become another
 * user, who then gets only that user's processes. Nothing is read from a client,
 * and markctl itself never waits for one.
 */
#include "live/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/query.h"
#include "monitor/proc.h"
#include "monitor/processes.h"
#include "page_batch.h"
#include "saved/saved.h"

#define BACKLOG 64

/* A client that reads nothing for this long gives way to the next. */
#define PATIENCE_S 2

/* The kernel copies all of one send() before it yields the CPU. */
#define SEND_BYTES (16 << 10)

struct server server_start(struct monitor *monitor)
{
	struct epoll_event asked = { EPOLLIN | EPOLLET, { .ptr = NULL } };
	int directory = open(monitor->board->directory, O_PATH | O_CLOEXEC);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const struct sockaddr_un address = query_address(directory);

	if (fd < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, BACKLOG) || chmod(address.sun_path, 0666) ||
	    epoll_ctl(monitor->epoll, EPOLL_CTL_ADD, fd, &asked)) {
		run_note(monitor->run, NOTE_REMARK,
			 "'markctl show PID' could not reach this run: %s",
			 g_strerror(errno));
		close(fd);
		fd = -1;
	}
	close(directory);
	return (struct server){ .socket = fd };
}

/* The ids of the live processes that are @user's, as a set. */
static GHashTable *owned_by(const struct monitor *monitor, uid_t user)
{
	GHashTable *pids = g_hash_table_new(NULL, NULL);

	for_each_value(const struct member, member, monitor->members)
		if (user != (uid_t)-1 && proc_owner(member->pid) == user)
			g_hash_table_add(pids, GUINT_TO_POINTER(member->pid));
	return pids;
}

static bool has(GHashTable *pids, uint32_t pid)
{
	return g_hash_table_contains(pids, GUINT_TO_POINTER(pid));
}

/* Leaves unnamed the frames of each program that none of @pids has run. */
static void hide_programs(const struct monitor *monitor, GHashTable *pids)
{
	for_each_pointer(const struct image, image, monitor->images) {
		bool shared = false;

		for_each_value(const struct member, member, image->members)
			shared |= has(pids, member->pid);
		if (!shared)
			g_array_set_size(image->objects, 0);
	}
}

static void hide_processes(struct run *run, GHashTable *pids)
{
	guint before = run->processes->len;

	for (guint at = before; at--;)
		if (!has(pids,
			 ((struct process *)run->processes->pdata[at])->pid))
			g_ptr_array_remove_index(run->processes, at);
	for (guint at = run->loops->len; at--;)
		if (!has(pids, ((struct loop *)run->loops->pdata[at])->pid))
			g_ptr_array_remove_index(run->loops, at);
	if (run->processes->len < before)
		run_note(
			run, NOTE_UNCHECKED,
			"processes that have ended or are another user's, which root can see");
}

/* With @pids, the answer has those processes alone. */
static G_NORETURN void answer(struct monitor *monitor, int connection,
			      GHashTable *pids)
{
	const struct timeval patience = { PATIENCE_S, 0 };
	g_autoptr(GString) file = NULL;
	ssize_t sent = 0;

	if (pids)
		hide_programs(monitor, pids);
	monitor_finish_copy(monitor, true);
	if (pids)
		hide_processes(monitor->run, pids);
	file = saved_encode(monitor->run);
	page_batch_unlimit();
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience,
		   sizeof(patience));
	for (size_t at = 0; at < file->len && sent >= 0; at += sent)
		sent = send(connection, file->str + at,
			    MIN(file->len - at, SEND_BYTES), MSG_NOSIGNAL);
	close(connection);
	page_batch_exit(sent < 0);
}

static void refuse(int connection, const char *reason)
{
	send(connection, reason, strlen(reason), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void serve(struct server *server, struct monitor *monitor,
		  int connection)
{
	uid_t user = query_peer(connection);
	g_autoptr(GHashTable) pids =
		user && user != geteuid() ? owned_by(monitor, user) : NULL;

	/* The owner of an attached process may have no right to debug it. */
	if (pids && monitor->run->attached)
		refuse(connection,
		       "only root and whoever attached may see them");
	else if (pids && !g_hash_table_size(pids))
		refuse(connection, "only its owner and root may see them");
	else if (snapshot_fork(&server->snapshot, monitor))
		answer(monitor, connection, pids);
	else if (server->snapshot.failed)
		refuse(connection, "its markctl cannot make a process");
	close(connection);
}

/* accept() makes a socket even if nobody is waiting, which costs far more. */
static bool has_client(const struct server *server)
{
	struct pollfd client = { server->socket, POLLIN, 0 };

	return poll(&client, 1, 0) > 0;
}

void server_tend(struct server *server, struct monitor *monitor)
{
	for (int round = 0;
	     round < BACKLOG && !snapshot_is_busy(&server->snapshot) &&
	     has_client(server);
	     round++) {
		int connection =
			accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0)
			return;
		serve(server, monitor, connection);
	}
}

void server_stop(struct server *server)
{
	snapshot_stop(&server->snapshot);
	close(server->socket);
}
