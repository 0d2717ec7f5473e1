// SPDX-License-Identifier: MIT
/* A process's children, as /proc lists them. */
#include "launch/children.h"

#include "cli.h"

static void add_listed(GArray *children, const char *path)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) words = NULL;
	uint32_t pid;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return;
	words = g_strsplit(text, " ", -1);
	for (char **at = words; *at; at++)
		if (parse_pid(*at, &pid))
			g_array_append_val(children, pid);
}

/* Each thread has a list of its own. */
GArray *children_of(uint32_t pid)
{
	GArray *children = g_array_new(false, false, sizeof(pid));
	g_autofree char *tasks = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) directory = g_dir_open(tasks, 0, NULL);
	const char *tid;

	while (directory && (tid = g_dir_read_name(directory))) {
		g_autofree char *path =
			g_build_filename(tasks, tid, "children", NULL);

		add_listed(children, path);
	}
	return children;
}
