// SPDX-License-Identifier: MIT
/*
 * Which of the machine's processes belong to the run.
 *
 * Under `markctl run` they are our descendants, as orphans come to us. Under
 * `markctl exec` we are an orphan ourselves, and the run's go to the same parent.
 */
#include "monitor/family.h"

#include <unistd.h>

#include "monitor/proc.h"

struct wanted {
	uint32_t inner;
	uint64_t address;
	GHashTable *taken;
};

GArray *family_children(uint32_t pid)
{
	GArray *children = proc_children(pid);

	for (guint at = children->len; at--;) {
		pid_t child = g_array_index(children, pid_t, at);

		if (child == getpid() || child == getppid())
			g_array_remove_index(children, at);
	}
	return children;
}

GArray *family_roots(const struct monitor *monitor)
{
	return monitor->roots ? g_array_copy(monitor->roots) :
				proc_children(getpid());
}

static bool is_younger(uint32_t pid)
{
	return proc_start_time(pid) >= proc_start_time(getpid());
}

static bool may_belong(const struct monitor *monitor, uint32_t pid)
{
	uint32_t adopter = monitor->roots ? getppid() : getpid();

	while (pid && pid != monitor->command) {
		uint32_t parent = proc_parent(pid);

		if (parent == adopter)
			return !monitor->roots || is_younger(pid);
		pid = parent;
	}
	return pid;
}

/* The mappings of a process that is not dumpable cannot be read, so it may match. */
static bool is_wanted(const struct wanted *wanted, uint32_t pid)
{
	return proc_inner_id(pid) == wanted->inner &&
	       !(wanted->taken &&
		 g_hash_table_contains(wanted->taken, GUINT_TO_POINTER(pid))) &&
	       proc_may_map(pid, wanted->address);
}

static uint32_t search(const struct wanted *wanted, const GArray *pids)
{
	for_each_item(const uint32_t, pid, pids) {
		g_autoptr(GArray) children = NULL;
		uint32_t found;

		if (is_wanted(wanted, *pid))
			return *pid;
		children = family_children(*pid);
		found = search(wanted, children);
		if (found)
			return found;
	}
	return 0;
}

uint32_t family_find(const struct monitor *monitor, uint32_t inner,
		     uint64_t address, GHashTable *taken)
{
	const struct wanted wanted = { inner, address, taken };
	g_autoptr(GArray) roots = NULL;

	if (!inner || (may_belong(monitor, inner) && is_wanted(&wanted, inner)))
		return inner;
	roots = family_roots(monitor);
	return search(&wanted, roots);
}

enum kinship {
	KIN,
	STRANGER,
	ENDED, /* it may have left a child that is not listed yet */
	UNKNOWN, /* its environment is empty, as it is during an exec or an exit */
};

/* A process that --match leaves out is known only by its environment. */
static enum kinship kinship_of(const struct monitor *monitor, uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/environ", pid);
	const char *board = monitor->board->path;
	g_autofree char *program = NULL;
	g_autofree char *text = NULL;
	size_t length = 0;

	if (g_hash_table_contains(monitor->members, GUINT_TO_POINTER(pid)))
		return KIN;
	if (!is_younger(pid))
		return proc_start_time(pid) ? STRANGER : ENDED;
	g_file_get_contents(path, &text, &length, NULL);
	if (length)
		return memmem(text, length, board, strlen(board)) ? KIN :
								    STRANGER;
	program = proc_program(pid);
	return program || proc_is_exiting(pid) ? UNKNOWN : ENDED;
}

bool family_add_orphans(struct monitor *monitor, GHashTable **strangers)
{
	g_autoptr(GArray) siblings = family_children(getppid());
	g_autoptr(GHashTable) before = *strangers;
	bool is_sure = true;

	*strangers = g_hash_table_new(NULL, NULL);
	for_each_item(const uint32_t, pid, siblings) {
		void *key = GUINT_TO_POINTER(*pid);
		enum kinship kinship;

		if (*pid == monitor->command)
			continue;
		kinship = before && g_hash_table_contains(before, key) ?
				  STRANGER :
				  kinship_of(monitor, *pid);
		if (kinship == KIN)
			g_array_append_vals(monitor->roots, pid, 1);
		else if (kinship != UNKNOWN)
			g_hash_table_add(*strangers, key);
		is_sure &= kinship == KIN || kinship == STRANGER;
	}
	return is_sure;
}
