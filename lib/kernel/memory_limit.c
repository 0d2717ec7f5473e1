// SPDX-License-Identifier: MIT
/* How much more memory a process can use without waking the OOM killer. */
#include "kernel/memory_limit.h"

#include <mark/units.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "kernel/sys.h"

#define CGROUPS "/sys/fs/cgroup"
#define UNKNOWN (UINT64_MAX >> 10)
#define RESERVE (3 << 20)
#define TEXT_MAX 2048
#define GROUP_MAX 512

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

static uint64_t group_left(const char *group)
{
	uint64_t limit = number(group, "memory.max", "", UNKNOWN), used;

	if (limit == UNKNOWN)
		return UINT64_MAX;
	used = number(group, "memory.current", "", 0);
	/* The page cache gives way. */
	limit += number(group, "memory.stat", "\ninactive_file", 0) +
		 number(group, "memory.stat", "\nactive_file", 0);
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

static uint64_t cgroup_left(pid_t pid)
{
	char group[GROUP_MAX], text[TEXT_MAX];
	const char *own = find(proc_path(group, pid, "/cgroup"), "0::", text);
	uint64_t least = UINT64_MAX;

	if (!own)
		return least;
	snprintf(group, sizeof(group), CGROUPS "%.*s", (int)strcspn(own, "\n"),
		 own);
	for (; strlen(group) >= strlen(CGROUPS); *strrchr(group, '/') = '\0') {
		uint64_t room = group_left(group);

		least = room < least ? room : least;
	}
	return least;
}

struct mark_memory_limit mark_memory_limit(pid_t pid)
{
	uint64_t machine = number("/proc", "meminfo", "MemAvailable:", UNKNOWN)
			   << 10;
	uint64_t cgroup = cgroup_left(pid);
	uint64_t least = cgroup < machine ? cgroup : machine;

	/* Page tables, and the program's other needs, come on top. */
	least -= least / 32;
	return (struct mark_memory_limit){ least > RESERVE ? least - RESERVE :
							     0,
					   cgroup < machine };
}

uint64_t mark_resident_bytes(pid_t pid)
{
	char directory[GROUP_MAX];

	return number(proc_path(directory, pid, ""), "status", "RssAnon:", 0)
	       << 10;
}

int mark_memory_check(pid_t pid, const char *what, uint64_t bytes)
{
	struct mark_memory_limit left = mark_memory_limit(pid);

	if (bytes <= left.bytes)
		return 0;
	return mark_fail(ENOMEM, "cannot %s: it needs %s, and %s leaves %s",
			 what, mark_format_size(bytes).text,
			 left.by_cgroup ? "the cgroup's memory.max" :
					  "the machine's free memory",
			 mark_format_size(left.bytes).text);
}
