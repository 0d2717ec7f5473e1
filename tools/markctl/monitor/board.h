/* SPDX-License-Identifier: MIT */
/* markctl's side of the board: its files, its bell and its queue of requests. */
#ifndef MARKCTL_MONITOR_BOARD_H
#define MARKCTL_MONITOR_BOARD_H

#include <glib.h>

#include "run/protocol.h"

struct board {
	struct run_board *shared;
	char *directory;
	char *path;
	char *paths; /* the value of RUN_ENV_BOARD */
	int bell; /* an eventfd, which can be read when the board has rung */
	uint32_t seen[RUN_REQUESTS]; /* each request's state, as it last was */
	uint64_t seen_ns[RUN_REQUESTS]; /* since when */
};

/* Quits with the cause if it cannot. */
struct board *board_new(const struct run_plan *plan);

/* Starts the thread that waits for the bell. Fork the command before calling this. */
void board_listen(struct board *board);

/* Removes its files. Those who have them mapped are not disturbed. */
void board_remove(const struct board *board);

/* Does the same, and tells every process not to wait for an answer any more. */
void board_close(struct board *board);

/*
 * Makes and maps @bytes of zeroes, as the file whose path is the board's and then
 * @suffix. Returns NULL with errno set if it cannot.
 */
void *board_make_file(const struct board *board, const char *suffix,
		      size_t bytes);

/* Copies the request at @at into @message, if one is waiting there. */
bool board_take(struct board *board, int at, struct run_message *message);

void board_answer(struct board *board, int at,
		  const struct run_message *message);

/*
 * Lets board_directories() find this board from @pid. Returns the path of the file
 * that does so, to be freed; or NULL.
 */
char *board_list(const struct board *board, uint32_t pid);

/*
 * The directories of the boards that list @pid, or if that is 0 of all boards.
 * Anyone can make one, so only root's, ours and those of @pid's owner are given;
 * root gets everyone's if @pid is 0.
 */
GStrv board_directories(uint32_t pid);

/* The board that lists @pid, or else its nearest such ancestor; or NULL. */
struct run_board *board_find(uint32_t pid);

#endif /* MARKCTL_MONITOR_BOARD_H */
