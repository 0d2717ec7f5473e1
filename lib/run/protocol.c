// SPDX-License-Identifier: MIT
/* What markctl and libmark-run must understand alike. Both link this file. */
#include "run/protocol.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* How soon a process that waits for an answer notices that markctl has died. */
#define ALIVE_CHECK_NS 100000000
#define QUEUE_FULL_NS 1000000

const char *const run_wait_names[NR_RUN_WAITS] = {
	"",
#define WAIT(name) #name,
#include "run/waits.def"
#undef WAIT
};

struct run_clock run_clock = { .read = clock_gettime };

uint64_t run_now_ns(void)
{
	struct timespec now;

	run_clock.read(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec +
	       run_clock.offset_ns;
}

uint64_t run_name_matches(const char *patterns, const char *name)
{
	char pattern[RUN_PATTERNS_BYTES];
	uint64_t matches = 0;

	for (uint64_t bit = 1; bit && *patterns; bit <<= 1) {
		size_t length = strcspn(patterns, "\n");

		if (length < sizeof(pattern)) {
			*(char *)mempcpy(pattern, patterns, length) = '\0';
			matches |= fnmatch(pattern, name, 0) ? 0 : bit;
		}
		patterns += length + !!patterns[length];
	}
	return matches;
}

/* Appends to @path, as far as there is room, @length bytes at most of @part. */
static void append(char path[PATH_MAX], const char *part, size_t length)
{
	size_t used = strlen(path);

	length = strnlen(part, MIN(length, PATH_MAX - 1 - used));
	*(char *)mempcpy(path + used, part, length) = '\0';
}

/* The whole path of @file, in the directory that is @length bytes at @place. */
static void spell(char path[PATH_MAX], const char *place, size_t length,
		  const char *file)
{
	if (*(length ? place : file) == '/' || !getcwd(path, PATH_MAX - 1))
		*path = '\0';
	else
		append(path, "/", 1);
	if (length) {
		append(path, place, length);
		append(path, "/", 1);
	}
	append(path, file + (strncmp(file, "./", 2) ? 0 : 2), PATH_MAX);
}

static bool search_path(const char *file, char path[PATH_MAX])
{
	const char *at = getenv("PATH") ?: "/bin:/usr/bin";

	do {
		size_t length = strcspn(at, ":");
		struct stat status;

		spell(path, at, length, file);
		if (!access(path, X_OK) && !stat(path, &status) &&
		    S_ISREG(status.st_mode))
			return true;
		at += length;
	} while (*at++);
	return false;
}

void run_locate(const char *file, bool search, char path[PATH_MAX])
{
	if (!search || strchr(file, '/') || !search_path(file, path))
		spell(path, "", 0, file);
}

void run_ring(struct run_board *board)
{
	int saved = errno;

	board->bell++;
	syscall(SYS_futex, &board->bell, FUTEX_WAKE, 1);
	errno = saved;
}

/* The kernel marks a robust mutex when its owner dies. */
static bool is_listening(const struct run_board *board)
{
	int word = MARKPOOL_PEEK(board->alive.__data.__lock);

	return word && !(word & FUTEX_OWNER_DIED);
}

static void await_change(_Atomic uint32_t *word, uint32_t value, long ns)
{
	const struct timespec timeout = { .tv_nsec = ns };
	int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
	errno = saved;
}

static bool advance(_Atomic uint32_t *state, uint32_t from)
{
	return atomic_compare_exchange_strong(state, &from, from + 1);
}

static void copy_message(struct run_message *to, const struct run_message *from)
{
	size_t length = strnlen(from->text, sizeof(from->text) - 1);

	memcpy(to, from, offsetof(struct run_message, text) + length);
	to->text[length] = '\0';
}

bool run_ticket_take(struct run_board *board, struct run_ticket *ticket)
{
	for (int at = 0; is_listening(board); at++) {
		if (at == RUN_REQUESTS) {
			at = 0;
			await_change(board->states, *board->states,
				     QUEUE_FULL_NS);
		}
		*ticket = (struct run_ticket){ &board->requests[at],
					       &board->states[at],
					       board->states[at] };
		if (ticket->base % REQUEST_STEPS == REQUEST_FREE &&
		    advance(ticket->state, ticket->base)) {
			memset(ticket->message, 0,
			       offsetof(struct run_message, text) + 1);
			return true;
		}
	}
	return false;
}

/* This can fail, as markctl reclaims a place whose owner seems to have died. */
bool run_ticket_send(struct run_board *board, const struct run_ticket *ticket)
{
	uint32_t asked = ticket->base + REQUEST_ASKED;

	if (!advance(ticket->state, ticket->base + REQUEST_WRITING))
		return false;
	run_ring(board);
	while (*ticket->state == asked && is_listening(board))
		await_change(ticket->state, asked, ALIVE_CHECK_NS);
	return *ticket->state == ticket->base + REQUEST_ANSWERED;
}

bool run_ticket_return(const struct run_ticket *ticket)
{
	return advance(ticket->state, ticket->base + REQUEST_ANSWERED);
}

bool run_ask(struct run_board *board, struct run_message *message)
{
	struct run_ticket ticket;

	while (run_ticket_take(board, &ticket)) {
		copy_message(ticket.message, message);
		if (!run_ticket_send(board, &ticket))
			continue;
		copy_message(message, ticket.message);
		if (run_ticket_return(&ticket))
			return true;
	}
	return false;
}
