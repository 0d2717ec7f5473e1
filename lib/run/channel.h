/* SPDX-License-Identifier: MIT */
/* This process's record, and the news that it sends to markctl. */
#ifndef MARK_RUN_CHANNEL_H
#define MARK_RUN_CHANNEL_H

#include "run/protocol.h"
#include "run/record.h"

/* NULL unless markctl is listening to this process. */
extern struct record *record;

/* Whether there is a record, and events belong in it. */
static inline bool recording(void)
{
	return record && record->matched;
}

/* Gives markctl a new record, in the place of one that came through fork(). */
void channel_open(enum news_kind kind);

/* Keeps errno, and is safe in a child of vfork(). */
void channel_send(struct news *news);

/*
 * Zeroed memory for our own use, or NULL. The seal neither pins it nor charges
 * for it, markctl overlooks its faults, and a fork's child does not have it.
 */
void *channel_map_scratch(size_t size);

/* Copies what the module knows of the process. Safe in a signal handler. */
void channel_note_module(void);

/* Tells markctl, and the user now, why this process cannot pass. */
MARK_PRINTF(1, 2) void refuse(const char *format, ...);

/* Tells the user again, for a thread that had no standard error then. */
void channel_say_refusal(void);

#endif /* MARK_RUN_CHANNEL_H */
