// SPDX-License-Identifier: MIT
/* markctl stat: the counters of each process that is checked or uses the module. */
#include <mark/units.h>
#include <stdio.h>

#include "cmd/commands.h"
#include "judge/verdict.h"
#include "live/census.h"
#include "report/cycles.h"
#include "report/metrics.h"
#include "report/spans.h"
#include "saved/description.h"

enum format {
	TEXT,
	JSON,
	PROMETHEUS,
	NR_FORMATS
};

static const char *const format_names[NR_FORMATS + 1] = { "text", "json",
							  "prometheus" };

static char *format_option;

static const GOptionEntry options[] = {
	{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format_option,
	  "text (the default), json or prometheus", "FORMAT" },
	{},
};

static const struct process *process_of(const struct census_entry *entry)
{
	return entry->held ?: entry->checked;
}

static bool is_sealed(const struct census_entry *entry)
{
	return process_of(entry)->sealed ||
	       (entry->checked && entry->checked->sealed);
}

static const char *state_of(const struct census_entry *entry)
{
	if (entry->run && entry->run->attached && !entry->held)
		return "attached";
	return is_sealed(entry) ? "sealed" : "not sealed";
}

/* Ended processes may be many, so only those with findings are listed. */
static bool is_listed(const struct census_entry *entry)
{
	return entry->held || entry->alive ||
	       verdict_came_late(entry->run, entry->checked);
}

static void print_checked(const struct run *run, const struct process *process)
{
	unsigned int kinds = run_forbidden_anywhere(run);
	const GPtrArray *refusals = run->notes[NOTE_REFUSAL];
	const char *lead = "  findings: ";

	if (refusals->len)
		printf("  not checked: %s\n", (const char *)refusals->pdata[0]);
	if (!process->sealed)
		return;
	for (enum event event = 0; event < NR_EVENTS; event++) {
		uint64_t count = verdict_count(run, process, event);

		if (!(kinds & EVENT_BIT(event)))
			continue;
		printf("%s%s %s%s", lead, text_count(count).text,
		       event_nouns[event], text_plural(count));
		lead = ", ";
	}
	putchar('\n');
	for_each_loop(loop, run) {
		if (!process_has_loop(run, process, loop))
			continue;
		fputs("  ", stdout);
		print_task(stdout, &loop->task, false);
		fputs(": ", stdout);
		print_loop_terms(stdout, loop);
		putchar('\n');
	}
}

static void print_entry(const struct census_entry *entry)
{
	const struct process *process = process_of(entry);

	printf("%s (%u): %s%s, %s pinned", process->name ?: "process",
	       entry->pid, entry->alive ? "" : "ended, ", state_of(entry),
	       mark_format_size(process->pinned_bytes).text);
	if (entry->held)
		printf(", %s late fault%s", text_count(entry->late_faults).text,
		       text_plural(entry->late_faults));
	putchar('\n');
	if (entry->run)
		print_checked(entry->run, entry->checked);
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

static void print_text(const GArray *entries)
{
	if (!entries->len)
		puts("No process that you may read is checked, or uses the module.");
	for_each_item(const struct census_entry, entry, entries)
		if (is_listed(entry))
			print_entry(entry);
}

static json_t *check_json(const struct run *run, const struct process *process)
{
	json_t *findings;
	uint64_t overruns = 0;

	if (!run)
		return json_null();
	findings = json_object();
	for (enum event event = 0; event < NR_EVENTS; event++)
		if (run_forbidden_anywhere(run) & EVENT_BIT(event))
			json_object_set_new(findings, event_names[event],
					    json_from_number(verdict_count(
						    run, process, event)));
	for_each_loop(loop, run)
		if (process_has_loop(run, process, loop))
			overruns += loop->overruns;
	return json_pack("{s:s, s:o, s:o}", "verdict",
			 verdict_names[run_verdict(run)], "findings", findings,
			 "overruns", json_from_number(overruns));
}

static json_t *entry_json(const struct census_entry *entry)
{
	const struct process *process = process_of(entry);

	return json_pack(
		"{s:o, s:o, s:s?, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
		"id", json_from_number(entry->id), "pid",
		json_from_number(entry->pid), "name", process->name, "alive",
		entry->alive, "sealed", is_sealed(entry), "pinned_bytes",
		json_from_number(process->pinned_bytes), "late_faults",
		json_from_number(entry->late_faults), "hz",
		json_from_number(entry->hz), "samples",
		json_from_number(entry->samples), "dropped",
		json_from_number(entry->dropped), "pools",
		description_write_pools(process), "check",
		check_json(entry->run, entry->checked));
}

static void print_json(const GArray *entries)
{
	json_t *processes = json_array();
	json_auto_t *json = json_pack("{s:i, s:o}", "version", JSON_VERSION,
				      "processes", processes);

	for_each_item(const struct census_entry, entry, entries)
		if (is_listed(entry))
			json_array_append_new(processes, entry_json(entry));
	json_dumpf(json, stdout, JSON_COMPACT);
	putchar('\n');
}

static void print_prometheus(const GArray *entries)
{
	struct metrics *metrics = metrics_new();

	for_each_item(const struct census_entry, entry, entries) {
		const struct process *checked = entry->checked;
		const struct origin origin = {
			checked && checked->program ?
				text_basename(checked->program) :
				process_of(entry)->name,
			entry->unit, entry->alive
		};

		if (checked && (entry->alive || checked->sealed))
			metrics_add_checked(metrics, &origin, entry->run,
					    checked);
		if (entry->held && entry->alive)
			metrics_add_module(metrics, &origin, entry->held,
					   entry->late_faults);
	}
	metrics_print(metrics, stdout);
	metrics_free(metrics);
}

static int stat_main(int count, char **operands)
{
	static void (*const printers[NR_FORMATS])(const GArray *entries) = {
		print_text, print_json, print_prometheus
	};
	enum format format =
		format_option ?
			parse_choice("--format", format_option, format_names) :
			TEXT;
	struct census census;
	GError *error = NULL;
	uint32_t pid = 0;

	if (count > 1)
		quit("stat takes at most one PID; see 'markctl stat --help'");
	if (count && !parse_pid(operands[0], &pid))
		quit("'%s' is no process id", operands[0]);
	if (!census_take(&census, pid, &error))
		quit("%s", error->message);
	/* For Prometheus, empty output is valid: it replaces the previous metrics. */
	if (census.no_module && !census.runs->len && format != PROMETHEUS)
		quit("%s", census.no_module->message);
	printers[format](census.entries);
	census_clear(&census);
	return 0;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "[PID]",
	.purpose =
		"List running processes' findings, pools, seals and profiles",
	.options = options,
	.main = stat_main,
};
