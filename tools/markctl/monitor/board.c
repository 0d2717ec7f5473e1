// SPDX-License-Identifier: MIT
/*
 * markctl's side of the board: its files, its bell and its queue of requests.
 *
 * A program may become any user, so anyone can open the files. What protects
 * them is their secret name, in a directory that only its owner can list.
 */
#include "monitor/board.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli.h"
#include "monitor/proc.h"
#include "page_batch.h"

#define SECRET_LENGTH 32

/* A directory with this file is locked for as long as its markctl lives. */
#define LOCKED_NAME "locked"

/* A request that stays half made or unread for this long has lost its sender. */
#define ABANDONED_NS 5000000000

static char *make_directory(void)
{
	const char *const places[] = { "/dev/shm", g_get_tmp_dir() };

	for (size_t at = 0; at < G_N_ELEMENTS(places); at++) {
		g_autofree char *path = g_build_filename(
			places[at], RUN_DIRECTORY_PREFIX "XXXXXX", NULL);

		if (g_mkdtemp(path) && !chmod(path, 0711))
			return g_steal_pointer(&path);
	}
	quit("cannot make a directory in /dev/shm or in %s: %s",
	     g_get_tmp_dir(), g_strerror(errno));
}

static char *make_secret(void)
{
	char *secret = g_malloc0(SECRET_LENGTH + 1);

	if (getrandom(secret, SECRET_LENGTH, 0) != SECRET_LENGTH)
		quit("no random numbers: %s", g_strerror(errno));
	for (size_t at = 0; at < SECRET_LENGTH; at++)
		secret[at] = (char)('a' + (uint8_t)secret[at] % 16);
	return secret;
}

static void *map_file(int fd, size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

void *board_make_file(const struct board *board, const char *suffix,
		      size_t bytes)
{
	g_autofree char *path = g_strconcat(board->path, suffix, NULL);
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	int error;

	if (fd < 0)
		return NULL;
	/* A page that the file system had no room for would be a SIGBUS later. */
	error = fchmod(fd, 0666) ? errno : page_batch_allocate(fd, bytes);
	if (!error)
		return map_file(fd, bytes);
	close(fd);
	unlink(path);
	errno = error;
	return NULL;
}

static void hold_alive(pthread_mutex_t *alive)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(alive, &attr);
	pthread_mutex_lock(alive);
}

static void remove_directory(const char *path)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *file = g_build_filename(path, name, NULL);

		unlink(file);
	}
	rmdir(path);
}

/* A markctl that is killed leaves megabytes, and a service may start many times. */
static void remove_abandoned(void)
{
	g_auto(GStrv) paths = board_directories(0);

	for (char **at = paths; *at; at++) {
		int fd = open(*at, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
		struct stat status;

		if (!fstat(fd, &status) && status.st_uid == geteuid() &&
		    !faccessat(fd, LOCKED_NAME, F_OK, 0) &&
		    !flock(fd, LOCK_EX | LOCK_NB))
			remove_directory(*at);
		close(fd);
	}
}

struct board *board_new(const struct run_plan *plan)
{
	struct board *board = g_new0(struct board, 1);
	g_autofree char *secret = make_secret();
	int directory;

	remove_abandoned();
	board->directory = make_directory();
	board->path = g_build_filename(board->directory, secret, NULL);
	board->shared = board_make_file(board, "", sizeof(*board->shared));
	board->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	directory = open(board->directory, O_RDONLY | O_CLOEXEC);
	if (!board->shared || board->bell < 0 || directory < 0) {
		const char *cause = g_strerror(errno);

		board_remove(board);
		quit("cannot share memory through %s: %s", board->directory,
		     cause);
	}
	if (!flock(directory, LOCK_EX))
		mknodat(directory, LOCKED_NAME, S_IFREG, 0);
	/* The second path is for a program that has a /dev/shm of its own. */
	board->paths = g_strdup_printf("%s:/proc/%d/fd/%d/%s", board->path,
				       getpid(), directory, secret);
	board->shared->plan = *plan;
	hold_alive(&board->shared->alive);
	g_free(board_list(board, getpid()));
	return board;
}

/* A futex cannot be polled, so a thread turns each ring into a descriptor's. */
static void *relay(void *data)
{
	const struct board *board = data;
	_Atomic uint32_t *bell = &board->shared->bell;

	for (;;) {
		uint32_t rings = *bell;

		eventfd_write(board->bell, 1);
		syscall(SYS_futex, bell, FUTEX_WAIT, rings, NULL);
	}
	return NULL;
}

void board_listen(struct board *board)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, relay, board);

	if (error)
		quit("cannot listen for the command: %s", g_strerror(error));
}

void board_remove(const struct board *board)
{
	remove_directory(board->directory);
}

void board_close(struct board *board)
{
	board_remove(board);
	/* pthread_mutex_unlock() would follow pointers that the program can set. */
	__atomic_store_n(&board->shared->alive.__data.__lock, 0,
			 __ATOMIC_RELEASE);
}

static int count_free(const struct board *board)
{
	int count = 0;

	for (int at = 0; at < RUN_REQUESTS; at++)
		count += board->shared->states[at] % REQUEST_STEPS ==
			 REQUEST_FREE;
	return count;
}

/*
 * Takes back a request whose sender seems to have died. A sender that was only
 * stopped will go on writing to it, so this is done only when the queue is full.
 */
static void reclaim(struct board *board, int at, uint32_t state)
{
	uint64_t now = run_now_ns();

	if (state != board->seen[at]) {
		board->seen[at] = state;
		board->seen_ns[at] = now;
	} else if (now - board->seen_ns[at] > ABANDONED_NS &&
		   !count_free(board)) {
		atomic_compare_exchange_strong(
			&board->shared->states[at], &state,
			(state | (REQUEST_STEPS - 1)) + 1);
	}
}

bool board_take(struct board *board, int at, struct run_message *message)
{
	uint32_t state = board->shared->states[at];

	if (state % REQUEST_STEPS == REQUEST_FREE)
		return false;
	if (state % REQUEST_STEPS != REQUEST_ASKED) {
		reclaim(board, at, state);
		return false;
	}
	*message = board->shared->requests[at];
	message->text[sizeof(message->text) - 1] = '\0';
	return true;
}

void board_answer(struct board *board, int at,
		  const struct run_message *message)
{
	board->shared->requests[at] = *message;
	board->shared->requests[at].now_ns = run_now_ns();
	board->shared->states[at]++;
	syscall(SYS_futex, &board->shared->states[at], FUTEX_WAKE, INT_MAX);
}

/* The name is the same from any PID namespace, and no later process has it. */
static char *listing_name(uint32_t pid)
{
	return g_strdup_printf("process-%u-%" PRIu64, proc_inner_id(pid),
			       proc_start_time(pid));
}

char *board_list(const struct board *board, uint32_t pid)
{
	g_autofree char *name = listing_name(pid);
	g_autofree char *path = g_build_filename(board->directory, name, NULL);

	return mknod(path, S_IFREG, 0) ? NULL : g_steal_pointer(&path);
}

static bool is_trusted(const char *directory, uint32_t pid)
{
	struct stat status;

	return !lstat(directory, &status) && S_ISDIR(status.st_mode) &&
	       (!status.st_uid || status.st_uid == geteuid() ||
		(pid ? status.st_uid == proc_owner(pid) : !geteuid()));
}

GStrv board_directories(uint32_t pid)
{
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_autofree char *name = pid ? listing_name(pid) : g_strdup(".");
	/* A process in a container has a /dev/shm of its own. */
	g_autofree char *own = g_strdup_printf("/proc/%u/root/dev/shm", pid);
	const char *const places[] = { "/dev/shm", own, g_get_tmp_dir() };

	for (size_t at = 0; at < G_N_ELEMENTS(places); at++) {
		g_autofree char *pattern = g_build_filename(
			places[at], RUN_DIRECTORY_PREFIX "??????", name, NULL);
		glob_t paths = {};

		if (at && g_str_equal(places[at], places[0]))
			continue;
		glob(pattern, 0, NULL, &paths);
		for (size_t index = 0; index < paths.gl_pathc; index++) {
			char *directory = paths.gl_pathv[index];

			*strrchr(directory, '/') = '\0';
			if (is_trusted(directory, pid))
				g_strv_builder_add(found, directory);
		}
		globfree(&paths);
	}
	return g_strv_builder_end(found);
}

/* Only its owner and root can list @path, and so learn the board's name. */
static struct run_board *open_board(const char *path)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *file = g_build_filename(path, name, NULL);
		struct stat status;

		if (strlen(name) == SECRET_LENGTH && !lstat(file, &status) &&
		    status.st_size == sizeof(struct run_board))
			return map_file(open(file,
					     O_RDWR | O_CLOEXEC | O_NOFOLLOW),
					status.st_size);
	}
	return NULL;
}

struct run_board *board_find(uint32_t pid)
{
	struct run_board *board = NULL;

	for (; pid && !board; pid = proc_parent(pid)) {
		g_auto(GStrv) directories = board_directories(pid);

		for (char **at = directories; *at && !board; at++)
			board = open_board(*at);
	}
	return board;
}
