// SPDX-License-Identifier: MIT
/* markctl stat: the module's counters for each process. */
#include <mark/units.h>
#include <stdio.h>

#include "cmd/commands.h"
#include "saved/description.h"
#include "source/sysfs.h"
#include "text.h"

enum format {
	TEXT,
	JSON,
	NR_FORMATS
};

static const char *const format_names[NR_FORMATS + 1] = { "text", "json" };

static char *format_option;

static const GOptionEntry options[] = {
	{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format_option,
	  "text (the default) or json", "FORMAT" },
	{},
};

/* The counts come from the module, so that no call tree need be read. */
struct entry {
	uint64_t id;
	struct process *process;
	uint64_t pid;
	uint64_t alive;
	uint64_t late_faults;
	uint64_t hz;
	uint64_t samples;
	uint64_t dropped;
};

static bool read_entry(struct run *run, struct entry *entry, GError **error)
{
	uint64_t id = entry->id;

	entry->process = run_add_process(run, 0);
	if (!sysfs_number(id, "pid", &entry->pid, error) ||
	    !sysfs_number(id, "alive", &entry->alive, error) ||
	    !sysfs_number(id, "late_faults", &entry->late_faults, error) ||
	    !sysfs_read_state(run, entry->process, id, error))
		return false;
	return !sysfs_has_profile(id) ||
	       (sysfs_number(id, "profile/hz", &entry->hz, error) &&
		sysfs_number(id, "profile/samples", &entry->samples, error) &&
		sysfs_number(id, "profile/dropped", &entry->dropped, error));
}

static bool read_one(struct run *run, const char *operand, GArray *entries,
		     GError **error)
{
	struct entry entry = {};
	uint32_t pid;

	if (!parse_pid(operand, &pid))
		return fail(error, "'%s' is no process id", operand);
	if (!sysfs_find(pid, &entry.id, error) ||
	    !read_entry(run, &entry, error))
		return false;
	g_array_append_val(entries, entry);
	return true;
}

/* A process may end while it is read, and is then left out. */
static bool read_all(struct run *run, GArray *entries, GError **error)
{
	g_autoptr(GArray) ids = sysfs_list(error);

	if (!ids)
		return false;
	for_each_item(const uint64_t, id, ids) {
		struct entry entry = { .id = *id };

		if (read_entry(run, &entry, NULL))
			g_array_append_val(entries, entry);
	}
	return true;
}

static void print_text(const struct entry *entry)
{
	const struct process *process = entry->process;

	printf("%s (%u): %s%s, %s pinned, %s late fault%s\n", process->name,
	       (unsigned int)entry->pid, entry->alive ? "" : "ended, ",
	       process->sealed ? "sealed" : "not sealed",
	       mark_format_size(process->pinned_bytes).text,
	       text_count(entry->late_faults).text,
	       text_plural(entry->late_faults));
	for_each_item(const struct pool, pool, process->pools)
		printf("  pool \"%s\": %s, %s pinned, seals: %s\n", pool->name,
		       mark_format_size(pool->size).text,
		       mark_format_size(pool->pinned_bytes).text, pool->seals);
	if (entry->hz)
		printf("  profile: %s sample%s at %u Hz, %s dropped\n",
		       text_count(entry->samples).text,
		       text_plural(entry->samples), (unsigned int)entry->hz,
		       text_count(entry->dropped).text);
}

static json_t *entry_json(const struct entry *entry)
{
	const struct process *process = entry->process;

	return json_pack(
		"{s:o, s:o, s:s, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "id",
		json_from_number(entry->id), "pid",
		json_from_number(entry->pid), "name", process->name, "alive",
		entry->alive != 0, "sealed", process->sealed, "pinned_bytes",
		json_from_number(process->pinned_bytes), "late_faults",
		json_from_number(entry->late_faults), "hz",
		json_from_number(entry->hz), "samples",
		json_from_number(entry->samples), "dropped",
		json_from_number(entry->dropped), "pools",
		description_write_pools(process));
}

static void print_json(const GArray *entries)
{
	json_t *processes = json_array();
	json_auto_t *json = json_pack("{s:i, s:o}", "version", JSON_VERSION,
				      "processes", processes);

	for_each_item(const struct entry, entry, entries)
		json_array_append_new(processes, entry_json(entry));
	json_dumpf(json, stdout, JSON_COMPACT);
	putchar('\n');
}

static int stat_main(int count, char **operands)
{
	enum format format =
		format_option ?
			parse_choice("--format", format_option, format_names) :
			TEXT;
	g_autoptr(GArray)
		entries = g_array_new(false, false, sizeof(struct entry));
	struct run *run = run_new();
	GError *error = NULL;

	if (count > 1)
		quit("stat takes at most one PID; see 'markctl stat --help'");
	if (!(count ? read_one(run, operands[0], entries, &error) :
		      read_all(run, entries, &error)))
		quit("%s", error->message);
	if (format == JSON)
		print_json(entries);
	else if (!entries->len)
		puts("No process that you may read uses the module.");
	else
		for_each_item(const struct entry, entry, entries)
			print_text(entry);
	run_free(run);
	return 0;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "[PID]",
	.purpose = "List the pools, seals and profiles that the module holds",
	.options = options,
	.main = stat_main,
};
