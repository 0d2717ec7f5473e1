/* SPDX-License-Identifier: MIT */
/* Sends the run so far to each client that connects and has the right to see it. */
#ifndef MARKCTL_LIVE_SERVER_H
#define MARKCTL_LIVE_SERVER_H

#include "live/snapshot.h"
#include "monitor/monitor.h"

struct server {
	int socket; /* or -1 */
	struct snapshot snapshot;
};

/* If it cannot listen, the run gets a remark that says why. */
struct server server_start(struct monitor *monitor);

/* Starts to answer the next client, if there is one. It does not wait. */
void server_tend(struct server *server, struct monitor *monitor);

void server_stop(struct server *server);

#endif /* MARKCTL_LIVE_SERVER_H */
