// SPDX-License-Identifier: MIT
/* The processes that the module holds something for, or that a markctl checks. */
#include "live/census.h"

#include <errno.h>
#include <signal.h>

#include "live/client.h"
#include "monitor/board.h"
#include "source/sysfs.h"

/* Returns the innermost systemd service in the cgroup paths of @pid, or NULL. */
static const char *unit_of(struct census *census, uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/cgroup", pid);
	g_autofree char *text = NULL;
	g_auto(GStrv) parts = NULL;
	const char *unit = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return NULL;
	parts = g_strsplit_set(text, "/\n", -1);
	for (char **part = parts; *part; part++)
		if (g_str_has_suffix(*part, ".service"))
			unit = *part;
	return run_text(census->store, unit);
}

static bool add_held(struct census *census, uint64_t id, GError **error)
{
	struct process *process = run_add_process(census->store, 0);
	struct census_entry entry = { .held = process, .id = id };
	uint64_t pid, alive;

	if (!sysfs_number(id, "pid", &pid, error) ||
	    !sysfs_number(id, "alive", &alive, error) ||
	    !sysfs_number(id, "late_faults", &entry.late_faults, error) ||
	    !sysfs_read_state(census->store, process, id, error))
		return false;
	if (sysfs_has_profile(id) &&
	    !(sysfs_number(id, "profile/hz", &entry.hz, error) &&
	      sysfs_number(id, "profile/samples", &entry.samples, error) &&
	      sysfs_number(id, "profile/dropped", &entry.dropped, error)))
		return false;
	entry.pid = pid;
	entry.alive = alive;
	entry.unit = alive ? unit_of(census, entry.pid) : NULL;
	g_array_append_val(census->entries, entry);
	return true;
}

/* A process may end while it is read, and is then left out. */
static void add_all_held(struct census *census)
{
	g_autoptr(GArray) ids = sysfs_list(&census->no_module);

	if (ids)
		for_each_item(const uint64_t, id, ids)
			add_held(census, *id, NULL);
}

/*
 * A markctl lists the ids of its processes until they end, which rules out an id
 * that was used again. After an exec, the run has a later process with the same id.
 */
static bool is_alive(const struct run *run, const struct process *process)
{
	g_auto(GStrv) listings = NULL;

	if (!process->pid || (kill((pid_t)process->pid, 0) && errno != EPERM))
		return false;
	listings = board_directories(process->pid);
	return *listings && run_find_process(run, process->pid) == process;
}

static struct census_entry *entry_for(struct census *census, uint32_t pid,
				      bool alive)
{
	GArray *entries = census->entries;
	const struct census_entry fresh = { .pid = pid, .alive = alive };

	for_each_item(struct census_entry, entry, entries)
		if (alive && entry->alive && entry->pid == pid && !entry->run)
			return entry;
	g_array_append_val(entries, fresh);
	return &g_array_index(entries, struct census_entry, entries->len - 1);
}

/* Adds the processes of @run; or only @pid, if that is one of them. */
static void add_checked(struct census *census, const struct run *run,
			uint32_t pid)
{
	const struct process *only = run_find_process(run, pid);
	const char *unit = NULL;

	/* Ended processes get a live one's unit, to keep their metrics' labels. */
	for_each_process(process, run)
		if (!unit && is_alive(run, process))
			unit = unit_of(census, process->pid);
	for_each_process(process, run) {
		struct census_entry *entry;

		if (pid && only && process != only)
			continue;
		entry = entry_for(census, process->pid, is_alive(run, process));
		entry->unit = unit;
		entry->run = run;
		entry->checked = process;
	}
}

static bool take_one(struct census *census, uint32_t pid, GError **error)
{
	GError *cause = NULL;
	struct run *run = live_run(pid, &cause);
	uint64_t id;

	if (cause) {
		g_propagate_error(error, cause);
		return false;
	}
	census->runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
	if (!run)
		return sysfs_find(pid, &id, error) &&
		       add_held(census, id, error);
	g_ptr_array_add(census->runs, run);
	for_each_process(process, run)
		if ((process->pid == pid || !run_find_process(run, pid)) &&
		    is_alive(run, process) &&
		    sysfs_find(process->pid, &id, NULL))
			add_held(census, id, NULL);
	add_checked(census, run, pid);
	return true;
}

bool census_take(struct census *census, uint32_t pid, GError **error)
{
	*census = (struct census){
		.entries =
			g_array_new(false, false, sizeof(struct census_entry)),
		.store = run_new(),
	};
	if (pid)
		return take_one(census, pid, error);
	census->runs = live_runs();
	add_all_held(census);
	for_each_pointer(const struct run, run, census->runs)
		add_checked(census, run, 0);
	return true;
}

void census_clear(struct census *census)
{
	g_array_unref(census->entries);
	g_clear_error(&census->no_module);
	run_free(census->store);
	g_clear_pointer(&census->runs, g_ptr_array_unref);
}
