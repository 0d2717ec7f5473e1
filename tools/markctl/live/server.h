/* SPDX-License-Identifier: MIT */
/* Gives the run so far to those who ask for it, and may have it. */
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

/* Starts to answer the next who has asked, if any. It does not wait. */
void server_tend(struct server *server, struct monitor *monitor);

void server_stop(struct server *server);

#endif /* MARKCTL_LIVE_SERVER_H */
