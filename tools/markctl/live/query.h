/* SPDX-License-Identifier: MIT */
/*
 * How `markctl show PID` and the markctl that checks PID talk.
 *
 * The latter listens on a socket in its board's directory. To connect is to ask.
 * The answer is the run so far, as a saved run, or else a sentence that says why not.
 */
#ifndef MARKCTL_LIVE_QUERY_H
#define MARKCTL_LIVE_QUERY_H

#include <glib.h>
#include <sys/socket.h>
#include <sys/un.h>

#define QUERY_SOCKET "query"

/* The address of the socket in the open @directory, however long its path is. */
static inline struct sockaddr_un query_address(int directory)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	g_snprintf(address.sun_path, sizeof(address.sun_path),
		   "/proc/self/fd/%d/" QUERY_SOCKET, directory);
	return address;
}

/* The user at the other end of @connection, or (uid_t)-1. */
static inline uid_t query_peer(int connection)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.uid;
}

#endif /* MARKCTL_LIVE_QUERY_H */
