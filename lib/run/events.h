/* SPDX-License-Identifier: MIT */
/* Adds events to the record. This takes no lock and allocates nothing. */
#ifndef MARK_RUN_EVENTS_H
#define MARK_RUN_EVENTS_H

#include <sys/types.h>

#include "run/record.h"

/* A thread as a person knows it. */
struct identity {
	pid_t tid;
	int policy;
	int priority;
	char name[16];
};

/**
 * struct event - Something that the calling thread did
 * @tree: Where it goes.
 * @phase: How it is judged. One that is unchecked is counted with no stack.
 * @tag: What it was.
 * @bytes: Its size, or 0.
 * @from: The return address at which its stack starts.
 */
struct event {
	enum record_tree tree;
	enum markpool_phase phase;
	enum record_tag tag;
	size_t bytes;
	const void *from;
};

/* gettid(), without the system call. */
pid_t own_tid(void);

/* Returns false if the thread has ended. */
bool identify(pid_t tid, struct identity *identity);

/* Readies the unwinder and the record, so that adding takes no page fault. */
int events_prepare(void);

/* Returns the node that counts @event, or MARKPOOL_NO_NODE if it was dropped. */
uint32_t events_add(const struct event *event);

void events_add_checked(const struct identity *thread);

/* In the child of a fork, whose record is new. */
void events_forget(void);

#endif /* MARK_RUN_EVENTS_H */
