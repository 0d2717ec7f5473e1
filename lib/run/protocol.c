// SPDX-License-Identifier: MIT
/* What markctl and libmark-run must understand alike. Both link this file. */
#include "run/protocol.h"

#include <errno.h>
#include <fnmatch.h>
#include <mark/units.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/error.h"

#define DEFAULT_GRACE_NS 500000000

int run_parse_when(const char *text, struct when *when)
{
	static const char *const words[] = { "main", "manual", "realtime",
					     NULL };
	const char *colon = strchrnul(text, ':');
	char word[32];
	int index;

	snprintf(word, sizeof(word), "%.*s", (int)(colon - text), text);
	index = mark_parse_word(word, words);
	if (index < 0 && strpbrk(word, "0123456789")) {
		when->kind = WHEN_TIME;
		return mark_parse_time(text, &when->ns);
	}
	when->kind = WHEN_MAIN + index;
	when->ns = DEFAULT_GRACE_NS;
	if (index < 0 || (*colon && when->kind != WHEN_REALTIME))
		return mark_fail(
			EINVAL,
			"'%s' is not main, manual, realtime[:GRACE] or a time such as 2s",
			text);
	return *colon ? mark_parse_time(colon + 1, &when->ns) : 0;
}

bool run_name_matches(const char *patterns, const char *name)
{
	char pattern[RUN_PATTERNS_MAX];

	while (*patterns) {
		size_t length = strcspn(patterns, "\n");

		if (length < sizeof(pattern)) {
			*(char *)mempcpy(pattern, patterns, length) = '\0';
			if (!fnmatch(pattern, name, 0))
				return true;
		}
		patterns += length + !!patterns[length];
	}
	return false;
}

bool run_program_matches(const char *patterns, const char *path)
{
	return run_name_matches(patterns, path) ||
	       run_name_matches(patterns, basename(path));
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

socklen_t run_address(const char *channel, struct sockaddr_un *address)
{
	char *end;

	address->sun_family = AF_UNIX;
	address->sun_path[0] = '\0';
	end = stpcpy(address->sun_path + 1, "markctl/");
	end = mempcpy(end, channel, RUN_NAME_LENGTH);
	return end - (char *)address;
}

uint64_t run_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
