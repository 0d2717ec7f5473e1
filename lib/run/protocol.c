// SPDX-License-Identifier: MIT
/* What markctl and libmark-run must understand alike. Both link this file. */
#include "run/protocol.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* How soon one who waits for an answer notices that markctl has died. */
#define ALIVE_CHECK_NS 100000000
#define QUEUE_FULL_NS 1000000

uint64_t run_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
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

static bool search_path(const char *file, char path[PATH_MAX])
{
	const char *at = getenv("PATH") ?: "/bin:/usr/bin";

	do {
		int length = (int)strcspn(at, ":");
		struct stat status;

		snprintf(path, PATH_MAX, "%.*s%s%s", length, at,
			 length ? "/" : "", file);
		if (!access(path, X_OK) && !stat(path, &status) &&
		    S_ISREG(status.st_mode))
			return true;
		at += length;
	} while (*at++);
	return false;
}

void run_locate(const char *file, bool search, char path[PATH_MAX])
{
	char found[PATH_MAX];
	size_t length = 0;

	if (search && !strchr(file, '/') && search_path(file, found))
		file = found;
	if (*file != '/' && getcwd(path, PATH_MAX - 1)) {
		length = strlen(path);
		path[length++] = '/';
	}
	if (!strncmp(file, "./", 2))
		file += 2;
	path[PATH_MAX - 1] = '\0';
	memccpy(path + length, file, '\0', PATH_MAX - 1 - length);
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

	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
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

/*
 * Returns false unless the request at @at was free, and stayed ours throughout.
 * markctl takes one back from a process that seems to have died with it.
 */
static bool try_ask(struct run_board *board, int at,
		    struct run_message *message)
{
	_Atomic uint32_t *state = &board->states[at];
	uint32_t base = *state;

	if (base % REQUEST_STEPS != REQUEST_FREE || !advance(state, base))
		return false;
	copy_message(&board->requests[at], message);
	if (!advance(state, base + REQUEST_WRITING))
		return false;
	run_ring(board);
	while (*state == base + REQUEST_ASKED && is_listening(board))
		await_change(state, base + REQUEST_ASKED, ALIVE_CHECK_NS);
	if (*state != base + REQUEST_ANSWERED)
		return false;
	copy_message(message, &board->requests[at]);
	return advance(state, base + REQUEST_ANSWERED);
}

bool run_ask(struct run_board *board, struct run_message *message)
{
	bool answered = false;
	int saved = errno;

	for (int at = 0; !answered && is_listening(board); at++) {
		if (at == RUN_REQUESTS) {
			at = 0;
			await_change(board->states, *board->states,
				     QUEUE_FULL_NS);
		}
		answered = try_ask(board, at, message);
	}
	errno = saved;
	return answered;
}
