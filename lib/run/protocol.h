/* SPDX-License-Identifier: MIT */
/*
 * How `markctl run` and libmark-run talk. Orders go down in the environment,
 * which survives launchers that close descriptors. News comes up as datagrams.
 * The two are built together, so none of this is a stable interface.
 */
#ifndef MARK_RUN_PROTOCOL_H
#define MARK_RUN_PROTOCOL_H

#include <limits.h>
#include <mark/base.h>
#include <sys/socket.h>
#include <sys/un.h>

#define RUN_LIBRARY "libmark-run.so"

/* The socket's abstract name, which any user can list, and then a secret. */
#define RUN_ENV_CHANNEL "MARK_RUN"
#define RUN_NAME_LENGTH 16
#define RUN_SECRET_LENGTH 32

/* The options of the same names. Lists have one pattern a line. */
#define RUN_ENV_SEAL "MARK_RUN_SEAL"
#define RUN_ENV_THREAD "MARK_RUN_THREAD"
#define RUN_ENV_MATCH "MARK_RUN_MATCH"
#define RUN_ENV_HOLDERS "MARK_RUN_HOLDERS"
#define RUN_ENV_HZ "MARK_RUN_HZ"
#define RUN_PATTERNS_MAX 1024

enum when_kind {
	WHEN_CALLED, /* at the program's own mark_seal() */
	WHEN_MAIN,
	WHEN_MANUAL,
	WHEN_REALTIME,
	WHEN_TIME,
};

struct when {
	enum when_kind kind;
	uint64_t ns; /* the time, or the grace */
};

/*
 * A program that the preload never enters cannot say so. Instead, each exec is
 * announced, and one that no hello follows was not checked.
 */
enum news_kind {
	NEWS_STARTED, /* hello from a new program; its record is attached */
	NEWS_FORKED, /* the same from the child of a fork */
	NEWS_EXEC, /* @pid is about to run @path */
	NEWS_EXEC_FAILED,
	NEWS_SPAWNED, /* @pid already runs @path, and may have said hello */
};

/* What the starter can see that will keep the preload out of a program. */
enum news_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_ENVIRONMENT,
	OBSTACLE_PRIVILEGE,
	OBSTACLE_UNREADABLE,
	NR_OBSTACLES
};

struct news {
	char secret[RUN_SECRET_LENGTH];
	uint32_t kind;
	int32_t pid; /* as the sender's namespace counts */
	uint32_t obstacle;
	char path[PATH_MAX]; /* sent up to its final zero */
};

/* Fails with a negative errno and the cause in mark_last_error(). */
int run_parse_when(const char *text, struct when *when);

/* Whether @name matches one of the lines of @patterns. */
bool run_name_matches(const char *patterns, const char *name);

/* The same for a program, which is known by its path or by its last part. */
bool run_program_matches(const char *patterns, const char *path);

/* Where exec would find @file; along PATH too, if @search. Needs no malloc. */
void run_locate(const char *file, bool search, char path[PATH_MAX]);

/* The address for @channel, a value of RUN_ENV_CHANNEL. Returns its length. */
socklen_t run_address(const char *channel, struct sockaddr_un *address);

/* CLOCK_MONOTONIC, by which both sides and the module tell the time. */
uint64_t run_now_ns(void);

#endif /* MARK_RUN_PROTOCOL_H */
