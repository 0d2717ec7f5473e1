// SPDX-License-Identifier: MIT
/* Asks the markctl that checks a process for what it has found so far. */
#include "live/client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "live/query.h"
#include "monitor/board.h"
#include "saved/saved.h"

#define MAX_ANSWER_BYTES (1 << 30)
#define MAX_REASON_BYTES 200

/* Long enough to name the frames of a large program on a busy machine. */
#define PATIENCE_S 30

/* Returns the connection, or a negative errno. */
static int call(const char *path)
{
	const struct timeval patience = { PATIENCE_S, 0 };
	int directory = open(path, O_PATH | O_CLOEXEC | O_NOFOLLOW);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), cause = 0;
	const struct sockaddr_un address = query_address(directory);
	struct stat status;

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		cause = errno;
	else if (fstat(directory, &status) || query_peer(fd) != status.st_uid)
		cause = ECONNREFUSED;
	close(directory);
	if (cause)
		close(fd);
	return cause ? -cause : fd;
}

/* Returns 0, or an errno. */
static int receive(int connection, GString *answer)
{
	char piece[1 << 16];
	ssize_t length;

	while ((length = TEMP_FAILURE_RETRY(
			read(connection, piece, sizeof(piece)))) > 0 &&
	       answer->len < MAX_ANSWER_BYTES)
		g_string_append_len(answer, piece, length);
	return length < 0 ? errno : length ? EFBIG : 0;
}

/* A markctl that was killed leaves its directory behind, and that is no error. */
static struct run *ask(const char *directory, GError **error)
{
	g_autoptr(GString) answer = g_string_new(NULL);
	int connection = call(directory);
	int cause = connection < 0 ? -connection : receive(connection, answer);
	struct run *run;

	close(connection);
	if (cause == ECONNREFUSED || cause == ENOENT)
		return NULL;
	if (cause == EAGAIN) {
		fail(error, "its markctl gave no answer in %d s", PATIENCE_S);
	} else if (cause == ECONNRESET || (!cause && !answer->len)) {
		fail(error, "its markctl ended before it could answer");
	} else if (cause) {
		fail(error, "%s", g_strerror(cause));
	} else if (!saved_recognise(answer)) {
		fail(error, "%.*s", MAX_REASON_BYTES, answer->str);
	} else {
		run = run_new();
		if (saved_read(run, answer, error))
			return run;
		run_free(run);
	}
	return NULL;
}

struct run *live_run(uint32_t pid, GError **error)
{
	g_auto(GStrv) directories = board_directories(pid);
	GError *cause = NULL;
	struct run *run = NULL;

	for (char **at = directories; *at && !run && !cause; at++)
		run = ask(*at, &cause);
	if (cause)
		g_propagate_prefixed_error(
			error, cause,
			"cannot read the findings of process %u: ", pid);
	return run;
}

GPtrArray *live_runs(void)
{
	GPtrArray *runs =
		g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
	g_auto(GStrv) directories = board_directories(0);

	for (char **at = directories; *at; at++) {
		struct run *run = ask(*at, NULL);

		if (run)
			g_ptr_array_add(runs, run);
	}
	return runs;
}
