// SPDX-License-Identifier: MIT
/* How much more memory a process can use without waking the OOM killer. */
#include "kernel/memory_limit.h"

#include <mark/units.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "kernel/sys.h"

#define UNKNOWN (UINT64_MAX >> 10)
#define RESERVE (3 << 20)
#define TEXT_MAX 4096
#define GROUP_MAX 512

/**
 * struct hierarchy - The names in one version of cgroups
 * @key: What comes before the group's path in /proc/PID/cgroup.
 * @root: Where it is mounted.
 * @limit: The file with a group's limit.
 * @usage: The file with what it uses.
 * @cache: The keys in memory.stat for its page cache.
 * @cause: What messages call the limit.
 */
struct hierarchy {
	const char *key;
	const char *root;
	const char *limit;
	const char *usage;
	const char *cache[2];
	const char *cause;
};

static const struct hierarchy version1 = {
	.key = "memory:",
	.root = "/sys/fs/cgroup/memory",
	.limit = "memory.limit_in_bytes",
	.usage = "memory.usage_in_bytes",
	.cache = { "\ntotal_inactive_file", "\ntotal_active_file" },
	.cause = "the cgroup's memory.limit_in_bytes",
};

static const struct hierarchy version2 = {
	.key = "0::",
	.root = "/sys/fs/cgroup",
	.limit = "memory.max",
	.usage = "memory.current",
	.cache = { "\ninactive_file", "\nactive_file" },
	.cause = "the cgroup's memory.max",
};

/* Returns what follows @key in the start of a file, or NULL. */
static const char *find(const char *path, const char *key, char text[TEXT_MAX])
{
	int fd = mark_sys_open(path, O_RDONLY);
	long length;

	if (fd < 0)
		return NULL;
	length = mark_sys(read, fd, text, TEXT_MAX - 1L);
	mark_sys(close, fd);
	text[length < 0 ? 0 : length] = '\0';
	text = strstr(text, key);
	return text ? text + strlen(key) : NULL;
}

static uint64_t number(const char *directory, const char *file, const char *key,
		       uint64_t otherwise)
{
	char path[GROUP_MAX + 32], text[TEXT_MAX], *end;
	const char *start;
	uint64_t value;

	snprintf(path, sizeof(path), "%s/%s", directory, file);
	start = find(path, key, text);
	if (!start)
		return otherwise;
	value = strtoull(start, &end, 10);
	return end == start ? otherwise : value;
}

static uint64_t group_left(const struct hierarchy *names, const char *group)
{
	uint64_t limit = number(group, names->limit, "", UNKNOWN), used;

	/* Where version 2 says "max", version 1 has a huge number. */
	if (limit >= UNKNOWN)
		return UINT64_MAX;
	used = number(group, names->usage, "", 0);
	/*
	 * The kernel reclaims the page cache before it kills, so that is room too.
	 */
	limit += number(group, "memory.stat", names->cache[0], 0) +
		 number(group, "memory.stat", names->cache[1], 0);
	return limit > used ? limit - used : 0;
}

static const char *proc_path(char path[GROUP_MAX], pid_t pid, const char *file)
{
	if (pid)
		snprintf(path, GROUP_MAX, "/proc/%d%s", pid, file);
	else
		snprintf(path, GROUP_MAX, "/proc/self%s", file);
	return path;
}

/* Not inlined, so that its text has left the stack when other files are read. */
static __attribute__((noinline)) bool
find_group(pid_t pid, const struct hierarchy *names, char group[GROUP_MAX])
{
	char text[TEXT_MAX];
	const char *own =
		find(proc_path(group, pid, "/cgroup"), names->key, text);

	if (!own || *own != '/')
		return false;
	snprintf(group, GROUP_MAX, "%s%.*s", names->root,
		 (int)strcspn(own, "\n"), own);
	return true;
}

struct mark_memory_limit mark_memory_limit(pid_t pid)
{
	struct mark_memory_limit least = {
		number("/proc", "meminfo", "MemAvailable:", UNKNOWN) << 10,
		"the machine's free memory"
	};
	const struct hierarchy *names = &version1;
	char group[GROUP_MAX];

	/* The memory controller is in version 2 unless version 1 has it. */
	if (!find_group(pid, names, group)) {
		names = &version2;
		if (!find_group(pid, names, group))
			*group = '\0';
	}
	for (; strlen(group) >= strlen(names->root);
	     *strrchr(group, '/') = '\0') {
		uint64_t room = group_left(names, group);

		if (room < least.bytes)
			least = (struct mark_memory_limit){ room,
							    names->cause };
	}
	/* Page tables, and the program's other needs, come on top. */
	least.bytes -= least.bytes / 32;
	least.bytes -= least.bytes < RESERVE ? least.bytes : RESERVE;
	return least;
}

uint64_t mark_resident_bytes(pid_t pid, const char *field)
{
	char directory[GROUP_MAX];

	return number(proc_path(directory, pid, ""), "status", field, 0) << 10;
}

int mark_memory_check(pid_t pid, const char *what, uint64_t bytes)
{
	struct mark_memory_limit left = mark_memory_limit(pid);

	if (bytes <= left.bytes)
		return 0;
	return mark_fail(ENOMEM, "cannot %s: it needs %s, and %s leaves %s",
			 what, mark_format_size(bytes).text, left.cause,
			 mark_format_size(left.bytes).text);
}
