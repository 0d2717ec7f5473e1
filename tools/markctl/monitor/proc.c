// SPDX-License-Identifier: MIT
/* What /proc says of processes and their threads. */
#include "monitor/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "model.h"

/* The kernel writes out all that one read() asks for before it yields the CPU. */
#define READ_BYTES 512

#define STAT_FLAGS 9
#define STAT_MINOR_FAULTS 10
#define STAT_MAJOR_FAULTS 12
#define STAT_START_TIME 22

/* One of the flags, from the kernel's <linux/sched.h>. */
#define PF_EXITING 0x4

/* The text of a file, to be freed; or NULL. */
static G_GNUC_PRINTF(1, 2) char *read_file(const char *format, ...)
{
	g_autofree char *path = NULL;
	char piece[READ_BYTES];
	va_list arguments;
	ssize_t length;
	GString *text;
	int fd;

	va_start(arguments, format);
	path = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	text = g_string_new(NULL);
	while ((length = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)))) >
	       0)
		g_string_append_len(text, piece, length);
	close(fd);
	return g_string_free(text, length < 0);
}

/* The last number on the line of /proc/ID/status that starts with @key, or 0. */
static uint32_t status_number(uint32_t id, const char *key)
{
	g_autofree char *text = read_file("/proc/%u/status", id);
	char *line = text ? strstr(text, key) : NULL;

	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return g_ascii_strtoull(strrchr(line, '\t') ?: "", NULL, 10);
}

static GArray *list_ids(const char *path)
{
	GArray *ids = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;
	uint32_t id;

	while (directory && (name = g_dir_read_name(directory)))
		if (parse_pid(name, &id))
			g_array_append_val(ids, id);
	return ids;
}

GArray *proc_threads(uint32_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%u/task", pid);

	return list_ids(tasks);
}

/* Without CONFIG_PROC_CHILDREN, all of /proc must be searched. */
static GArray *search_for_children(uint32_t pid)
{
	GArray *pids = list_ids("/proc");

	for (guint at = pids->len; at--;)
		if (proc_parent(g_array_index(pids, uint32_t, at)) != pid)
			g_array_remove_index(pids, at);
	return pids;
}

GArray *proc_children(uint32_t pid)
{
	g_autoptr(GArray) tids = NULL;
	GArray *children;

	if (access("/proc/thread-self/children", F_OK))
		return search_for_children(pid);
	children = g_array_new(false, false, sizeof(pid));
	tids = proc_threads(pid);
	for_each_item(const uint32_t, tid, tids) {
		g_autofree char *text =
			read_file("/proc/%u/task/%u/children", pid, *tid);
		g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);
		uint32_t child;

		for (char **at = words; *at; at++)
			if (parse_pid(*at, &child))
				g_array_append_val(children, child);
	}
	return children;
}

uint32_t proc_parent(uint32_t pid)
{
	return status_number(pid, "\nPPid:");
}

/* The number that proc(5) lists as field @number of the stat file @text, or 0. */
static uint64_t stat_field(const char *text, int number)
{
	/* The second field is the name, which may have any character. */
	const char *at = text ? strrchr(text, ')') : NULL;

	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

static uint64_t count_faults(const char *text)
{
	return stat_field(text, STAT_MINOR_FAULTS) +
	       stat_field(text, STAT_MAJOR_FAULTS);
}

uint64_t proc_start_time(uint32_t pid)
{
	g_autofree char *text = read_file("/proc/%u/stat", pid);

	return stat_field(text, STAT_START_TIME);
}

bool proc_is_exiting(uint32_t pid)
{
	g_autofree char *text = read_file("/proc/%u/stat", pid);

	return stat_field(text, STAT_FLAGS) & PF_EXITING &&
	       !strchr("ZX", strrchr(text, ')')[2]);
}

uid_t proc_owner(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u", pid);
	struct stat status;

	return stat(path, &status) ? (uid_t)-1 : status.st_uid;
}

uint32_t proc_thread_group(uint32_t tid)
{
	return status_number(tid, "\nTgid:");
}

uint64_t proc_faults(uint32_t pid)
{
	g_autofree char *text = read_file("/proc/%u/stat", pid);

	return count_faults(text);
}

GStrv proc_command(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/cmdline", pid);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *text = NULL;
	size_t length = 0;

	g_file_get_contents(path, &text, &length, NULL);
	for (size_t at = 0; at < length; at += strlen(text + at) + 1)
		g_strv_builder_add(words, text + at);
	return g_strv_builder_end(words);
}

char *proc_program(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);

	return g_file_read_link(link, NULL);
}

struct mark_file_id proc_program_id(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
	struct stat status = {};

	stat(link, &status);
	return (struct mark_file_id){ status.st_dev, status.st_ino };
}

uint32_t proc_inner_id(uint32_t id)
{
	return status_number(id, "\nNSpid:");
}

uint32_t proc_outer_tid(uint32_t pid, uint32_t inner)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for_each_item(const uint32_t, tid, tids)
		if (proc_inner_id(*tid) == inner)
			return *tid;
	return 0;
}

int64_t proc_time_offset(void)
{
	g_autofree char *text = read_file("/proc/self/timens_offsets");
	int64_t seconds;
	char *rest;

	if (!text || !g_str_has_prefix(text, "monotonic"))
		return 0;
	seconds = strtoll(text + strlen("monotonic"), &rest, 10);
	return seconds * 1000000000 + strtoll(rest, NULL, 10);
}

bool proc_is_sandboxed(uint32_t pid)
{
	static const char key[] = "\nSeccomp_filters:";
	uint32_t filters = status_number(pid, key);

	return filters && filters > status_number(getpid(), key);
}

bool proc_has_yama(void)
{
	g_autofree char *scope =
		read_file("/proc/sys/kernel/yama/ptrace_scope");

	return scope && *scope == '1';
}

/* Stops @maps at the first mapping that ends above @address. False if none does. */
static bool find_mapping(struct mark_maps *maps, uint32_t pid, uint64_t address)
{
	*maps = (struct mark_maps){};
	if (!pid || mark_maps_open(maps, (pid_t)pid))
		return false;
	while (mark_maps_next(maps)) {
		if (address < (uintptr_t)maps->start + maps->bytes) {
			close(maps->fd);
			return true;
		}
	}
	return false;
}

char *proc_mapped_file(uint32_t pid, uint64_t address)
{
	struct mark_maps maps;

	if (!find_mapping(&maps, pid, address) ||
	    address < (uintptr_t)maps.start || *maps.name != '/')
		return NULL;
	return proc_mapping_path(&maps);
}

char *proc_mapping_path(const struct mark_maps *maps)
{
	char *path = g_strdup(maps->name);

	if (g_str_has_suffix(path, " (deleted)"))
		*strrchr(path, ' ') = '\0';
	return path;
}

bool proc_may_map(uint32_t pid, uint64_t address)
{
	struct mark_maps maps;

	if (!find_mapping(&maps, pid, address))
		return !maps.bytes;
	return (uintptr_t)maps.start == address;
}

bool proc_thread_name(uint32_t pid, uint32_t tid, char name[16])
{
	g_autofree char *text = read_file("/proc/%u/task/%u/comm", pid, tid);

	if (!text || !*text)
		return false;
	text[strlen(text) - 1] = '\0';
	strncpy(name, text, 15);
	name[15] = '\0';
	return true;
}

bool proc_thread_faults(uint32_t pid, uint32_t tid, uint32_t *faults)
{
	g_autofree char *text = read_file("/proc/%u/task/%u/stat", pid, tid);

	*faults = count_faults(text);
	return text && *text;
}
